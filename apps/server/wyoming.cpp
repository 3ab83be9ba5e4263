// The Wyoming protocol, which Home Assistant speaks: a line of JSON, more JSON, then a payload.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "server/job.h"
#include "server/joined_text.h"
#include "server/json.h"
#include "server/set_option.h"

namespace harken::server {
namespace {

constexpr std::string_view start_of_every_event = R"({")";

struct AudioFormat {
  int rate = 0;
  int width = 0;
  int channels = 0;
  bool operator==(const AudioFormat&) const = default;
};

// The head of a WAV file of unknown length, so that the engine's own reader converts the audio.
std::string wave_header(const AudioFormat& format) {
  std::string header;
  const auto put = [&](uint32_t value, int bytes) {
    for (int i = 0; i < bytes; ++i) header += static_cast<char>(value >> (8 * i));
  };
  header += "RIFF\xff\xff\xff\xffWAVEfmt ";
  put(16, 4);
  put(1, 2);
  put(format.channels, 2);
  put(format.rate, 4);
  put(format.rate * format.channels * format.width, 4);
  put(format.channels * format.width, 2);
  put(8 * format.width, 2);
  return header + "data\xff\xff\xff\xff";
}

int bounded(const Json& object, const char* name, int least, int most) {
  const double value = member(object, name, 0.0);
  if (value < least || value > most) {
    throw HttpError(400, fmt::format("'{}' must be from {} to {}", name, least, most));
  }
  return static_cast<int>(value);
}

// What we keep of an event. Its payload is still to be read.
struct Event {
  std::string type;
  size_t payload_bytes = 0;
  AudioFormat format;  // Of a chunk.
  Json text;           // Of a ping.
  UploadJob job;       // Of a request to transcribe.
};

UploadJob read_request(const Json& request, const TranscribeOptions& defaults) {
  UploadJob job{clipped(member<std::string>(request, "name", "")), defaults};
  job.options.language = clipped(member(request, "language", defaults.language));
  std::string& hotwords = job.options.hotwords;
  for (const char* list : {"transcript_names", "transcript_terms"}) {
    add_hotwords(hotwords, member<std::vector<std::string>>(request, list, {}));
  }
  trim_context(job.options.prompt, hotwords, job.warnings);
  return job;
}

Event event_of(const Json& head, std::string_view more_data, const TranscribeOptions& defaults) {
  Json data = member(head, "data", Json::object());
  if (!data.is_object()) throw HttpError(400, "'data' must be an object");
  if (!more_data.empty()) data.update(parse_object(more_data));
  Event event{clipped(member<std::string>(head, "type", "")),
              static_cast<size_t>(bounded(head, "payload_length", 0, max_message_bytes))};
  if (event.type == "audio-chunk") {
    event.format = {bounded(data, "rate", 1000, 384000), bounded(data, "width", 1, 4),
                    bounded(data, "channels", 1, 32)};
  } else if (event.type == "ping" && data["text"].is_string()) {
    event.text = clipped(data["text"].get<std::string>());
  } else if (event.type == "transcribe") {
    event.job = read_request(data, defaults);
  }
  return event;
}

std::string head_line(const char* type, uint64_t data_bytes) {
  return dump({{"type", type}, {"data_length", data_bytes}}) + "\n";
}

void send_event(Socket& socket, const char* type, const Json& data) {
  const std::string body = dump(data);
  socket.write(head_line(type, body.size()) + body);
}

class WyomingSession final : JobClient {
 public:
  WyomingSession(Service& service, Socket& socket) : service_(service), socket_(socket) { reset(); }

  void run() {
    try {
      while (true) handle(deferred_ ? *std::exchange(deferred_, std::nullopt) : read_event());
    } catch (const Disconnected&) {
      if (upload_)
        record(service_, socket_, "wyoming", "the client left", 499, Clock::now() - began_);
    } catch (const std::exception& failure) {
      const HttpError error = describe(failure);
      record(service_, socket_, "wyoming", error.what(), error.status, Clock::now() - began_);
      send_event(socket_, "error",
                 {{"text", clipped(error.what())},
                  {"code", std::to_string(error.status)},
                  {"warnings", error.warnings}});
      socket_.linger();
    }
  }

 private:
  // Between events, and with no audio under way, the client owes us nothing.
  void receive(bool owed) {
    std::array<char, 16384> buffer;
    const auto size = owed || upload_
                          ? socket_.read(buffer)
                          : socket_.read_idle(buffer, Clock::now() + idle_session_timeout);
    if (!size) throw Disconnected();
    unread_.append(buffer.data(), *size);
  }

  // Drops them if `into` is null.
  void read_bytes(size_t size, Spool* into) {
    while (size > 0) {
      if (unread_.empty()) receive(true);
      const size_t part = std::min(size, unread_.size());
      if (into != nullptr) into->append(std::string_view(unread_).substr(0, part));
      unread_.erase(0, part);
      size -= part;
    }
  }

  Spool read_line() {
    Spool line;
    while (unread_.find('\n') == std::string::npos) {
      read_bytes(unread_.size(), &line);
      if (line.size() > max_form_text_bytes) throw HttpError(413, "the line is too long");
      receive(!line.empty());
    }
    read_bytes(unread_.find('\n') + 1, &line);
    return line;
  }

  // The line is parsed twice, so that no JSON is in memory while we wait for the client.
  Event read_event() {
    const auto check = [this] { socket_.check_peer(start_of_every_event); };
    Spool line = read_line();
    size_t data_bytes = 0;
    {
      const Gate::Pass room = room_to_parse(service_, line.size(), check);
      const std::string text = line.take(line.size());
      data_bytes = bounded(parse_object(text), "data_length", 0, max_form_text_bytes);
      line.append(text);
    }
    Spool data;
    read_bytes(data_bytes, &data);
    const Gate::Pass room = room_to_parse(service_, line.size() + data.size(), check);
    return event_of(parse_object(line.take(line.size())), data.take(data_bytes),
                    service_.options.defaults);
  }

  // The protocol has a peer ignore events that it does not know.
  void handle(Event event) {
    if (event.type == "audio-chunk") return add_audio(event);
    read_bytes(event.payload_bytes, nullptr);
    if (event.type == "audio-stop") return answer();
    if (event.type == "audio-start") return drop_audio();
    if (event.type == "transcribe") job_ = std::move(event.job);
    answer_question(event);
  }

  bool answer_question(const Event& event) {
    if (event.type == "describe") send_event(socket_, "info", info());
    if (event.type == "ping") send_event(socket_, "pong", {{"text", event.text}});
    return event.type == "describe" || event.type == "ping";
  }

  // Questions are answered during a job. Anything else, and all behind it, waits for its end.
  void attend() override {
    socket_.check_peer(start_of_every_event);
    if (deferred_ || (unread_.empty() && !socket_.readable())) return;
    Event event = read_event();
    if (event.payload_bytes > 0 || !answer_question(event)) deferred_ = std::move(event);
  }

  void add(const Segment& segment) override { text_.add(segment.text); }

  Json info() {
    const auto about = [](const std::string& name, const char* maker, const char* url) {
      return Json{{"name", name},
                  {"description", name},
                  {"installed", true},
                  {"version", HARKEN_VERSION},
                  {"attribution", {{"name", maker}, {"url", url}}}};
    };
    Json program = about("harken", "Harken", "");
    for (const auto& model : service_.models.list()) {
      const bool parakeet = base::lower_case(model.name).find("parakeet") != std::string::npos;
      Json entry = parakeet ? about(model.name, "NVIDIA",
                                    "https://huggingface.co/nvidia/parakeet-tdt-0.6b-v3")
                            : about(model.name, "OpenAI", "https://github.com/openai/whisper");
      entry["languages"] = model.languages;
      program["models"].push_back(entry);
    }
    return {{"asr", Json::array({program})}};
  }

  void add_audio(const Event& event) {
    const AudioFormat& format = event.format;
    if (!upload_) {
      began_ = Clock::now();
      place_ = join_queue(service_);
      format_ = format;
      upload_.emplace().append(wave_header(format));
    }
    if (format != format_) throw HttpError(400, "the audio's format changed before audio-stop");
    if (upload_->size() + event.payload_bytes > service_.options.max_upload_bytes) {
      throw HttpError(413, "the audio is over the server's size limit");
    }
    read_bytes(event.payload_bytes, &*upload_);
  }

  void answer() {
    const Transcript summary =
        upload_ ? run_job(service_, socket_, *upload_, job_, *this) : Transcript{};
    Spool data;
    data.append(R"({"text":")");
    data.append(text_.bytes);
    data.append("\",");
    if (!summary.language.empty()) data.append(R"("language":)" + dump(summary.language) + ",");
    data.append(warning_members(summary) + "}");
    socket_.write(head_line("transcript", data.size()));
    while (!data.empty()) socket_.write(data.take());
    record(service_, socket_, "wyoming", "transcribe", 200, Clock::now() - began_);
    reset();
  }

  void drop_audio() {
    upload_.reset();
    place_.reset();
  }

  void reset() {
    job_ = {.options = service_.options.defaults};
    text_ = JoinedText(true);
    drop_audio();
    began_ = Clock::now();
  }

  Service& service_;
  Socket& socket_;
  std::string unread_;
  std::optional<Event> deferred_;
  UploadJob job_;
  JoinedText text_{true};
  AudioFormat format_;
  Gate::Pass place_;
  std::optional<Spool> upload_;
  Clock::time_point began_;
};

}  // namespace

void serve_wyoming(Service& service, Socket& socket) { WyomingSession(service, socket).run(); }

void refuse_wyoming(Socket& socket) {
  send_event(socket, "error", {{"text", "too many connections"}, {"code", "429"}});
}

}  // namespace harken::server
