// OpenAI's realtime transcription over a WebSocket.
//
// A session takes the client's messages in order, and some of them must wait for the device. It
// waits only in `wait_until`, where the socket is still served and text is still passed on. Audio
// that the device is not ready for stays in spools, so a session's memory does not depend on how
// fast the client sends.
#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "base/mailbox.h"
#include "harken/option_table.h"
#include "server/net/base64.h"
#include "server/net/websocket.h"
#include "server/realtime_items.h"
#include "server/realtime_settings.h"
#include "server/service.h"

namespace harken::server {
namespace {

using namespace std::chrono_literals;
using Type = LiveEvent::Type;

// A stream that is behind fills each window with up to 20 s, so more would not speed it up.
constexpr double most_seconds_ahead = 22;
constexpr int most_flushes_ahead = 100;

// What we keep of a client's event.
struct Command {
  std::string type;
  Spool audio;
  RealtimeSettings settings;
  Warnings warnings;
};

class RealtimeSession {
 public:
  RealtimeSession(Service& service, WebSocket& socket, std::string peer, const Request& request)
      : service_(service),
        socket_(socket),
        peer_(std::move(peer)),
        flat_(!request.header("openai-beta").empty()),
        items_([&socket](const std::string& text) { socket.send(text); }) {
    const TranscribeOptions& defaults = service.options.defaults;
    settings_.model = request.parameter("model");
    settings_.live = options::for_live(defaults, settings_.live);
    settings_.live.task = Task::transcribe;  // As at the route for files.
  }

  void run() {
    send_settings("created", {});
    auto reason = WebSocket::Reason::going_away;
    try {
      listen();
    } catch (const Disconnected&) {
      throw;
    } catch (const std::exception& failure) {
      const HttpError refusal = describe(failure);
      record_warning(service_, peer_, fmt::format("a realtime session ended: {}", refusal.what()));
      relay();
      const Json error = Json::parse(error_json(refusal));
      items_.fail(error);
      items_.send("error", {{"error", error}});
      if (refusal.status == 413) reason = WebSocket::Reason::too_big;
    }
    socket_.close(reason);
  }

 private:
  // However the server ends a session, the audio that it has taken gets its text first.
  void listen() {
    try {
      for (auto last_heard = Clock::now(); Clock::now() - last_heard < idle_session_timeout;) {
        if (auto message = socket_.take()) {
          handle(*message);
          last_heard = Clock::now();
          attend({});
        } else if (service_.shutdown.begun()) {
          break;
        } else {
          attend(200ms);
        }
      }
    } catch (const HttpError&) {
      finish();
      throw;
    }
    finish();
  }

  void finish() {
    end_stream();
    commit_leftover();
  }

  // Text that awaits the client's commit would otherwise never reach it.
  void commit_leftover() {
    if (!settings_.detect_turns && items_.open() && heard_ > committed_to_) commit();
  }

  void serve_socket(Duration wait) {
    if (service_.shutdown.overdue()) throw Stopped();
    socket_.serve(wait);
  }

  void attend(Duration wait) {
    serve_socket(wait);
    relay();
    if (stream_) stream_->check();
  }

  void wait_until(const std::function<bool()>& done) {
    while (!done()) attend(20ms);
  }

  // A model that was unloaded takes a while to come back.
  std::shared_ptr<LoadedModel> acquire(const std::string& name) {
    auto model = std::async(std::launch::async, [&] { return service_.models.acquire(name); });
    while (model.wait_for(20ms) == std::future_status::timeout) {
      serve_socket({});
      relay();
    }
    return model.get();
  }

  Command read_command(Spool& message, Json& cause) {
    const Gate::Pass room = room_to_parse(service_, message.size(), [&] { serve_socket(20ms); });
    Json event = parse_object(message.take(message.size()));
    const Json& id = event["event_id"];
    cause = id.is_string() ? Json(clipped(id.get_ref<const std::string&>()))
                           : (id.is_primitive() ? id : Json());
    Command command{.type = clipped(member<std::string>(event, "type", ""))};
    if (command.type == "input_audio_buffer.append") {
      const auto bytes = decode_base64(member<std::string>(event, "audio", ""));
      if (!bytes) throw HttpError(400, "the audio is not base64", "audio");
      command.audio.append(*bytes);
    } else if (command.type == "session.update" || command.type == "transcription_session.update") {
      flat_ = command.type != "session.update";
      command.settings = settings_;
      command.warnings = command.settings.update(member(event, "session", Json::object()));
    } else if (command.type != "input_audio_buffer.commit" &&
               command.type != "input_audio_buffer.clear") {
      throw HttpError(400, "this server only transcribes, and does not know that event", "type");
    }
    return command;
  }

  // A bad event is answered with an error, and the session goes on.
  void handle(Spool& message) {
    Json cause;
    try {
      Command command = read_command(message, cause);
      if (command.type == "input_audio_buffer.append") return append(std::move(command.audio));
      if (command.type == "input_audio_buffer.commit") return commit();
      if (command.type == "input_audio_buffer.clear") return clear();
      update(command.settings, command.warnings);
    } catch (const HttpError& refusal) {
      Json error = Json::parse(error_json(refusal));
      error["event_id"] = cause;
      items_.send("error", {{"error", error}});
    }
  }

  void update(const RealtimeSettings& settings, const Warnings& warnings) {
    const auto model = acquire(settings.model);
    try {
      const LiveStream trial(model->engine, settings.live, {});
    } catch (const Error& error) {
      throw describe(error);
    }
    end_stream();
    if (settings.detect_turns) commit_leftover();
    settings_ = settings;
    for (const std::string& warning : warnings) record_warning(service_, peer_, warning);
    send_settings("updated", warnings);
  }

  void append(Spool audio) {
    if (!stream_) {
      model_ = acquire(settings_.model);
      decoder_ = PcmDecoder(settings_.encoding);
      stream_start_ = heard_;
      stream_.emplace(model_->engine, settings_.live, [this](const LiveEvent& event) {
        events_.post(event);
        socket_.wake();
      });
    }
    for (unpushed_ = std::move(audio); !unpushed_.empty();) {
      wait_until([&] { return stream_->waiting() < most_seconds_ahead; });
      const std::vector<float> samples = decoder_.decode(unpushed_.take(bytes_a_second()));
      const double seconds = static_cast<double>(samples.size()) / settings_.live.input_rate;
      heard_ += seconds;
      service_.metrics.count_audio(seconds);
      stream_->push(samples);
      if (!unpushed_.empty()) attend({});
    }
  }

  [[nodiscard]] int bytes_a_second() const {
    return settings_.live.input_rate * (settings_.encoding == Encoding::s16le ? 2 : 1);
  }

  void flush() {
    ++flushes_;
    stream_->flush();
  }

  void commit() {
    if (heard_ == committed_to_) throw HttpError(400, "there is no audio to commit");
    committed_to_ = heard_;
    items_.expect_commit(heard_);
    if (!stream_) return items_.answer_commit(settings_.detect_turns, false);
    flush();
    wait_until([&] { return flushes_ < most_flushes_ahead; });
  }

  // The stream cannot forget some audio and keep the rest, so what is committed is waited for.
  void clear() {
    relay();
    wait_until([&] { return !items_.owed(); });
    stream_.reset();
    events_.take();
    items_.drop();
    committed_to_ = heard_;
    items_.send("input_audio_buffer.cleared", Json::object());
  }

  void end_stream() {
    if (!stream_) return;
    flush();
    wait_until([&] { return flushes_ == 0; });
    stream_.reset();
  }

  void relay() {
    for (LiveEvent& event : events_.take()) {
      event.start += stream_start_;
      event.end += stream_start_;
      for (const std::string& warning : event.warnings) record_warning(service_, peer_, warning);
      if (event.type == Type::flushed) --flushes_;
      if (event.type == Type::behind) {
        // Messages that have not been read yet are taken to be all audio, in base64.
        const uint64_t bytes = unpushed_.size() + (socket_.waiting_bytes() / 4 * 3);
        const double spooled = static_cast<double>(bytes) / bytes_a_second();
        items_.send("harken.behind", {{"seconds", heard_ - event.start + spooled}});
      }
      items_.add(event, settings_.detect_turns);
    }
  }

  void send_settings(const char* what, const Warnings& warnings) {
    items_.send(fmt::format("{}.{}", flat_ ? "transcription_session" : "session", what),
                {{"session", settings_.describe("sess_" + items_.session_id(), flat_)},
                 {"warnings", warnings}});
  }

  Service& service_;
  WebSocket& socket_;
  std::string peer_;
  bool flat_;  // The client speaks the older form of the protocol.
  RealtimeSettings settings_;
  RealtimeItems items_;

  // Seconds since the session's first sample.
  double heard_ = 0;
  double stream_start_ = 0;
  double committed_to_ = 0;

  Spool unpushed_;   // The rest of the message under way.
  int flushes_ = 0;  // Those whose events have not come yet.
  PcmDecoder decoder_;
  base::Mailbox<LiveEvent> events_;
  std::shared_ptr<LoadedModel> model_;
  std::optional<LiveStream> stream_;
};

}  // namespace

void serve_realtime(Service& service, HttpConnection& connection, const Request& request) {
  const Gate::Pass place = service.streams.try_enter();
  if (!place) throw HttpError(429, "the server has all the live streams that it takes");
  const auto protocols = offered_protocols(request);
  const bool named = std::ranges::find(protocols, "realtime") != protocols.end();
  WebSocket socket(connection, request, named ? "realtime" : "", service.options.max_upload_bytes);
  RealtimeSession(service, socket, connection.socket().peer(), request).run();
}

}  // namespace harken::server
