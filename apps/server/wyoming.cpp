// The Wyoming protocol, which Home Assistant speaks: a line of JSON, more JSON, then a payload.
#include <fmt/core.h>

#include <array>

#include "harken/languages.h"
#include "server/job.h"
#include "server/json.h"

namespace harken::server {
namespace {

using Clock = std::chrono::steady_clock;

struct Event {
  std::string type;
  Json data = Json::object();
  std::string payload;
};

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

class WyomingSession {
 public:
  WyomingSession(Service& service, Socket& socket) : service_(service), socket_(socket) { reset(); }

  void run() {
    try {
      while (true) handle(read_event());
    } catch (const Disconnected&) {
      if (upload_)
        record(service_, socket_, "wyoming", "the client left", 499, Clock::now() - began_);
    } catch (const std::exception& failure) {
      const HttpError error = describe(failure);
      record(service_, socket_, "wyoming", error.what(), error.status, Clock::now() - began_);
      send("error", {{"text", error.what()}, {"code", std::to_string(error.status)}});
      socket_.linger();
    }
  }

 private:
  void receive() {
    std::array<char, 16384> buffer;
    const auto deadline = Clock::now() + (upload_ ? stall_timeout : idle_session_timeout);
    while (Clock::now() < deadline) {
      if (const auto size = socket_.read(buffer, std::chrono::milliseconds(200))) {
        unread_.append(buffer.data(), *size);
        return;
      }
      if (service_.stopping && !upload_) break;
    }
    throw Disconnected();
  }

  std::string take(size_t size) {
    while (unread_.size() < size) receive();
    std::string bytes = unread_.substr(0, size);
    unread_.erase(0, size);
    return bytes;
  }

  Event read_event() {
    while (unread_.find('\n') == std::string::npos) {
      if (unread_.size() > max_form_text_bytes) throw HttpError(413, "the line is too long");
      receive();
    }
    const Json head = parse_object(take(unread_.find('\n') + 1));
    Event event{member<std::string>(head, "type", ""), member(head, "data", Json::object())};
    if (!event.data.is_object()) throw HttpError(400, "'data' must be an object");
    if (const int size = bounded(head, "data_length", 0, max_form_text_bytes); size > 0) {
      event.data.update(parse_object(take(size)));
    }
    event.payload = take(bounded(head, "payload_length", 0, max_message_bytes));
    return event;
  }

  void send(const char* type, const Json& data) {
    const std::string body = dump(data);
    socket_.write(dump({{"type", type}, {"data_length", body.size()}}) + "\n" + body);
  }

  // The protocol has a peer ignore events that it does not know.
  void handle(const Event& event) {
    if (event.type == "describe") return send("info", info());
    if (event.type == "ping") return send("pong", {{"text", member(event.data, "text", Json())}});
    if (event.type == "audio-chunk") return add_audio(event);
    if (event.type == "audio-stop") return answer();
    if (event.type == "audio-start") return drop_audio();
    if (event.type == "transcribe") read_request(event.data);
  }

  void read_request(const Json& request) {
    job_ = {member<std::string>(request, "name", ""), service_.options.defaults};
    job_.options.language = member(request, "language", job_.options.language);
    std::string& hotwords = job_.options.hotwords;
    for (const char* list : {"transcript_names", "transcript_terms"}) {
      for (const std::string& word : member<std::vector<std::string>>(request, list, {})) {
        hotwords += hotwords.empty() ? word : ", " + word;
      }
    }
  }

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
      Json entry = about(model.name, "OpenAI", "https://github.com/openai/whisper");
      for (const Language& language : languages()) {
        if (model.multilingual || language.code == "en")
          entry["languages"].push_back(language.code);
      }
      program["models"].push_back(entry);
    }
    return {{"asr", Json::array({program})}};
  }

  void add_audio(const Event& event) {
    const AudioFormat format{bounded(event.data, "rate", 1000, 384000),
                             bounded(event.data, "width", 1, 4),
                             bounded(event.data, "channels", 1, 32)};
    if (!upload_) {
      began_ = Clock::now();
      place_ = join_queue(service_);
      format_ = format;
      upload_.emplace().append(wave_header(format));
    }
    if (format != format_) throw HttpError(400, "the audio's format changed before audio-stop");
    if (upload_->size() + event.payload.size() > service_.options.max_upload_bytes) {
      throw HttpError(413, "the audio is over the server's size limit");
    }
    upload_->append(event.payload);
  }

  void answer() {
    const Transcript transcript =
        upload_ ? run_job(service_, socket_, *upload_, job_) : Transcript{};
    Json result{{"text", trimmed(transcript.text())}};
    if (!transcript.language.empty()) result["language"] = transcript.language;
    send("transcript", result);
    record(service_, socket_, "wyoming", "transcribe", 200, Clock::now() - began_);
    reset();
  }

  void drop_audio() {
    upload_.reset();
    place_.reset();
  }

  void reset() {
    job_ = {.options = service_.options.defaults};
    drop_audio();
    began_ = Clock::now();
  }

  Service& service_;
  Socket& socket_;
  std::string unread_;
  Job job_;
  AudioFormat format_;
  Gate::Pass place_;
  std::optional<Spool> upload_;
  Clock::time_point began_;
};

}  // namespace

void serve_wyoming(Service& service, Socket& socket) { WyomingSession(service, socket).run(); }

}  // namespace harken::server
