// OpenAI's transcription and translation routes. A day of speech is tens of megabytes of reply, so
// replies are gathered in spools, from which each client reads at its own pace.
#include <fmt/core.h>

#include <cmath>
#include <mutex>

#include "harken/align.h"
#include "harken/languages.h"
#include "harken/output.h"
#include "server/audio_form.h"
#include "server/joined_text.h"
#include "server/speakers.h"

namespace harken::server {
namespace {

constexpr const char* plain_type = "text/plain; charset=utf-8";

void append_item(Spool& list, const std::string& item) {
  if (!list.empty()) list.append(",");
  list.append(item);
}

void append_list(Spool& json, const char* name, Spool& list) {
  json.append(fmt::format(R"(,"{}":[)", name));
  json.append(list);
  json.append("]");
}

// A reply that is sent when the transcript is finished.
class WholeReply final : public JobClient {
 public:
  WholeReply(HttpConnection& connection, const AudioForm& form)
      : connection_(connection),
        form_(form),
        format_(form.response_format),
        text_(format_ != "text") {
    OutputOptions options = form.output;
    options.on_warning = [this](const std::string& text) { writers_warnings_.push_back(text); };
    if (form.file_format) writer_ = make_writer(*form.file_format, options);
  }

  void attend() override { connection_.attend(); }

  void add(const Segment& segment) override {
    if (writer_) return body_.append(writer_->add(segment));
    text_.add(segment.text);
    if (format_ == "diarized_json")
      append_item(segments_, diarized_segment(segment, form_.job.options));
    if (format_ != "verbose_json") return;
    Segment bare = segment;
    for (const Word& word : std::exchange(bare.words, {})) {
      append_item(
          words_,
          fmt::format(R"({{"word":{},"start":{:.3f},"end":{:.3f},"probability":{:.4f}}})",
                      json_string(trimmed(word.word)), word.start, word.end, word.probability));
    }
    if (form_.list_segments) append_item(segments_, segment_json(bare));
  }

  void finish(Transcript summary) {
    if (writer_) body_.append(writer_->finish(summary));
    std::ranges::copy(writers_warnings_, std::back_inserter(summary.warnings));
    add_warning_headers(connection_, summary.warnings, summary.incomplete);
    if (form_.file_format) {
      connection_.respond(200, std::string(media_type(*form_.file_format)), body_);
    } else if (format_ == "text") {
      text_.bytes.append("\n");
      connection_.respond(200, plain_type, text_.bytes);
    } else {
      write_json(summary);
      connection_.respond(200, "application/json", body_);
    }
  }

 private:
  void write_json(const Transcript& summary) {
    const long seconds = (std::lround(summary.duration * 1000) + 999) / 1000;
    body_.append(R"({"text":")");
    body_.append(text_.bytes);
    body_.append(fmt::format(R"(","usage":{{"type":"duration","seconds":{}}},{})", seconds,
                             warning_members(summary)));
    if (format_ == "verbose_json") {
      const bool translated = form_.job.options.task == Task::translate;
      body_.append(fmt::format(R"(,"task":"{}","language":{},"duration":{:.3f})",
                               translated ? "translate" : "transcribe",
                               json_string(language_name(translated ? "en" : summary.language)),
                               summary.duration));
      if (form_.list_segments) append_list(body_, "segments", segments_);
      if (form_.list_words) append_list(body_, "words", words_);
    } else if (format_ == "diarized_json") {
      body_.append(fmt::format(R"(,"task":"transcribe","duration":{:.3f})", summary.duration));
      append_list(body_, "segments", segments_);
    }
    body_.append("}");
  }

  HttpConnection& connection_;
  const AudioForm& form_;
  const std::string& format_;
  std::unique_ptr<Writer> writer_;
  Warnings writers_warnings_;
  JoinedText text_;
  Spool segments_, words_, body_;
};

// Server-sent events. The deltas join to exactly the text of the last one.
//
// The head is held back until there is text, or for a few seconds, so that unreadable audio is
// still a 400 and the head can carry the warnings about the file.
class StreamedReply final : public JobClient {
 public:
  StreamedReply(HttpConnection& connection, const AudioForm& form)
      : connection_(connection), form_(form), with_segments_(form.stream_segments) {}

  void add(const Segment& segment) override {
    const std::lock_guard lock(mutex_);
    const bool diarized = form_.response_format == "diarized_json";
    queue(fmt::format(R"({{"type":"transcript.text.delta","delta":{}{}}})",
                      json_string(text_.add(segment.text)),
                      diarized ? R"(,"segment_id":)" + json_string(diarized_id(segment)) : ""));
    if (diarized) queue(diarized_segment(segment, form_.job.options));
    if (with_segments_) {
      queue(fmt::format(R"({{"type":"harken.segment","segment":{}}})", segment_json(segment)));
    }
    has_text_ = true;
  }

  void advance(const Progress& progress) override {
    if (!with_segments_) return;
    const std::lock_guard lock(mutex_);
    queue(fmt::format(R"({{"type":"harken.progress","position":{:.3f},"duration":{:.3f}}})",
                      progress.position, progress.duration.value_or(0)));
  }

  void warn(const std::string& warning) override {
    const std::lock_guard lock(mutex_);
    warnings_.push_back(warning);
  }

  void attend() override {
    connection_.attend();
    if (has_text_ || Clock::now() > begin_by_) send_queued(false);
  }

  void finish(const Transcript& summary) {
    if (with_segments_) {
      queue(fmt::format(R"({{"type":"harken.summary","language":{},"duration":{:.3f},{}}})",
                        json_string(summary.language), summary.duration, warning_members(summary)));
    }
    Spool done;  // Apart, so that a full disk leaves no half of an event to be sent.
    done.append(event_opening);
    done.append(R"({"type":"transcript.text.done","text":")");
    done.append(text_.bytes);
    done.append("\"," + warning_members(summary) + "}");
    done.append(event_closing);
    send_queued(summary.incomplete);
    while (!done.empty()) connection_.send_events(done.take());
    connection_.end_events();
  }

  // Text that was finished before a failure is still the client's.
  void salvage() {
    if (has_text_) send_queued(false);
  }

 private:
  void queue(const std::string& json) { events_.append(event_text(json)); }

  void send_queued(bool incomplete) {
    std::unique_lock lock(mutex_);
    Spool due = std::exchange(events_, {});
    const bool first = connection_.status() == 0;
    if (first) add_warning_headers(connection_, warnings_, incomplete);
    lock.unlock();
    if (first) connection_.begin_events();
    while (!due.empty()) connection_.send_events(due.take());
  }

  HttpConnection& connection_;
  const AudioForm& form_;
  bool with_segments_;
  Clock::time_point begin_by_ = Clock::now() + std::chrono::seconds(5);
  std::atomic<bool> has_text_ = false;

  std::mutex mutex_;  // While the job runs.
  JoinedText text_{true};
  Spool events_;
  Warnings warnings_;
};

// A script is aligned with the whole transcript.
class Gatherer final : public JobClient {
 public:
  explicit Gatherer(HttpConnection& connection) : connection_(connection) {}

  void attend() override { connection_.attend(); }
  void add(const Segment& segment) override { segments.push_back(segment); }

  std::vector<Segment> segments;

 private:
  HttpConnection& connection_;
};

Transcript read_script(std::string_view text) {
  try {
    return parse_script(text);
  } catch (const Error& error) {
    throw HttpError(400, std::string("script: ") + error.what(), "script");
  }
}

// A parsed script takes many times the memory of its text, so it is held only at the gate: once to
// refuse a bad one early, and once to time it.
void serve_script(Service& service, HttpConnection& connection, Spool& upload,
                  const AudioForm& form, std::string_view script) {
  const auto enter = [&] {
    return service.small_formattings.enter(script.size(), [&] { connection.attend(); });
  };
  Gate::Pass place = enter();
  read_script(script);
  place.reset();

  Gatherer gatherer(connection);
  Transcript transcript = run_job(service, connection.socket(), upload, form.job, gatherer);
  transcript.segments = std::move(gatherer.segments);
  place = enter();
  transcript = align(read_script(script), transcript);
  WholeReply reply(connection, form);
  for (const Segment& segment : std::exchange(transcript.segments, {})) reply.add(segment);
  place.reset();
  reply.finish(std::move(transcript));
}

void serve(Service& service, HttpConnection& connection, const Request& request, Task task) {
  const Gate::Pass place = join_queue(service);
  Spool upload;
  TranscribeOptions defaults = service.options.defaults;
  defaults.task = task;
  Gate::Pass room;
  const auto make_room = [&] {
    if (!room) room = service.references.try_enter();
    if (!room) throw HttpError(429, "too many requests hold speakers' samples; try again shortly");
  };
  const AudioForm form = parse_audio_form(
      read_form(service.options, connection, request, upload, make_room), defaults);
  if (form.script) return serve_script(service, connection, upload, form, *form.script);
  if (!form.stream) {
    WholeReply reply(connection, form);
    return reply.finish(run_job(service, connection.socket(), upload, form.job, reply));
  }
  StreamedReply reply(connection, form);
  try {
    reply.finish(run_job(service, connection.socket(), upload, form.job, reply));
  } catch (const HttpError&) {
    reply.salvage();
    throw;
  }
}

}  // namespace

void serve_transcription(Service& service, HttpConnection& connection, const Request& request) {
  serve(service, connection, request, Task::transcribe);
}

void serve_translation(Service& service, HttpConnection& connection, const Request& request) {
  serve(service, connection, request, Task::translate);
}

}  // namespace harken::server
