// OpenAI's transcription and translation routes.
#include <fmt/core.h>

#include <cmath>

#include "harken/languages.h"
#include "harken/output.h"
#include "server/audio_form.h"

namespace harken::server {
namespace {

std::string plain_text(const Transcript& transcript) {
  return std::string(trimmed(transcript.text()));
}

std::string usage_json(const Transcript& transcript) {
  return fmt::format(R"({{"type":"duration","seconds":{}}})",
                     std::lround(std::ceil(transcript.duration)));
}

std::string_view language_name(const std::string& code) {
  for (const Language& language : languages()) {
    if (language.code == code) return language.name;
  }
  return "";
}

void append_item(std::string& list, const std::string& item) {
  if (!list.empty()) list += ',';
  list += item;
}

std::string warnings_json(const Transcript& transcript) {
  std::string warnings;
  for (const std::string& warning : transcript.warnings)
    append_item(warnings, json_string(warning));
  return "[" + warnings + "]";
}

std::string verbose_json(const Transcript& transcript, const AudioForm& form) {
  std::string segments;
  std::string words;
  for (Segment segment : transcript.segments) {
    for (const Word& word : std::exchange(segment.words, {})) {
      append_item(
          words,
          fmt::format(R"({{"word":{},"start":{:.3f},"end":{:.3f},"probability":{:.4f}}})",
                      json_string(trimmed(word.word)), word.start, word.end, word.probability));
    }
    append_item(segments, segment_json(segment));
  }
  const bool translated = form.job.options.task == Task::translate;
  std::string json = fmt::format(
      R"({{"task":"{}","language":{},"duration":{:.3f},"text":{},"usage":{},"warnings":{})",
      translated ? "translate" : "transcribe",
      json_string(language_name(translated ? "en" : transcript.language)), transcript.duration,
      json_string(plain_text(transcript)), usage_json(transcript), warnings_json(transcript));
  if (form.list_segments) json += R"(,"segments":[)" + segments + "]";
  if (form.list_words) json += R"(,"words":[)" + words + "]";
  return json + "}";
}

void respond(HttpConnection& connection, const Transcript& transcript, const AudioForm& form) {
  const std::string& format = form.response_format;
  if (format == "json") {
    connection.respond(200, "application/json",
                       fmt::format(R"({{"text":{},"usage":{}}})",
                                   json_string(plain_text(transcript)), usage_json(transcript)));
  } else if (format == "verbose_json") {
    connection.respond(200, "application/json", verbose_json(transcript, form));
  } else {
    connection.respond(200,
                       format == "vtt" ? "text/vtt; charset=utf-8" : "text/plain; charset=utf-8",
                       format == "text" ? plain_text(transcript) + "\n"
                                        : render(transcript, parse_format(format)));
  }
}

// The deltas join to exactly the text of the last event.
void stream(Service& service, HttpConnection& connection, Spool& upload, AudioForm& form) {
  std::string text;
  form.job.on_accepted = [&] { connection.begin_events(); };
  form.job.on_quiet = [&] {
    if (connection.status() != 0) connection.keep_events_alive();
  };
  form.job.on_segment = [&](const Segment& segment) {
    const std::string_view delta = text.empty() ? trimmed(segment.text) : segment.text;
    text += delta;
    connection.send_event(
        fmt::format(R"({{"type":"transcript.text.delta","delta":{}}})", json_string(delta)));
    if (!form.stream_segments) return;
    connection.send_event(
        fmt::format(R"({{"type":"harken.segment","segment":{}}})", segment_json(segment)));
  };
  form.job.on_progress = [&](const Progress& progress) {
    if (!form.stream_segments) return;
    connection.send_event(
        fmt::format(R"({{"type":"harken.progress","position":{:.3f},"duration":{:.3f}}})",
                    progress.position, progress.duration.value_or(0)));
  };
  const Transcript transcript = run_job(service, connection.socket(), upload, form.job);
  if (form.stream_segments) {
    connection.send_event(fmt::format(
        R"({{"type":"harken.summary","language":{},"duration":{:.3f},"warnings":{}}})",
        json_string(transcript.language), transcript.duration, warnings_json(transcript)));
  }
  connection.send_event(
      fmt::format(R"({{"type":"transcript.text.done","text":{}}})", json_string(text)));
  connection.end_events();
}

void serve(Service& service, HttpConnection& connection, const Request& request, Task task) {
  const Gate::Pass place = join_queue(service);
  Spool upload;
  AudioForm form = read_audio_form(service.options, connection, request, upload);
  form.job.options.task = task;
  if (form.stream) return stream(service, connection, upload, form);
  respond(connection, run_job(service, connection.socket(), upload, form.job), form);
}

}  // namespace

void serve_transcription(Service& service, HttpConnection& connection, const Request& request) {
  serve(service, connection, request, Task::transcribe);
}

void serve_translation(Service& service, HttpConnection& connection, const Request& request) {
  serve(service, connection, request, Task::translate);
}

}  // namespace harken::server
