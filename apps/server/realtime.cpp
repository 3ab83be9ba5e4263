// OpenAI's realtime transcription over a WebSocket.
#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <random>

#include "server/mailbox.h"
#include "server/net/base64.h"
#include "server/net/websocket.h"
#include "server/realtime_settings.h"
#include "server/service.h"

namespace harken::server {
namespace {

using namespace std::chrono_literals;
using Type = LiveEvent::Type;

constexpr const char* transcription_event = "conversation.item.input_audio_transcription.";

class RealtimeSession {
 public:
  RealtimeSession(Service& service, WebSocket& socket, const Request& request)
      : service_(service),
        socket_(socket),
        id_(fmt::format("{:08x}", std::random_device()())),
        flat_(!request.header("openai-beta").empty()) {
    const TranscribeOptions& defaults = service.options.defaults;
    settings_.model = request.parameter("model");
    settings_.live.language = defaults.language;
    settings_.live.search = defaults.search;
    settings_.live.prompt = defaults.prompt;
    settings_.live.hotwords = defaults.hotwords;
    settings_.live.vad_threshold = defaults.vad_threshold;
  }

  void run() {
    send_settings("created");
    try {
      listen();
      end_stream();
    } catch (const Error& failure) {
      const Json error = Json::parse(error_json(describe(failure)));
      for (const Item& item : items_) send_about(item, "failed", {{"error", error}});
      send("error", {{"error", error}});
    }
    socket_.close();
  }

 private:
  // One turn, or what lies between two commits.
  struct Item {
    std::string id;
    std::string text;
    size_t sent = 0;  // Of `text`, as deltas.
    double start = 0;
    double end = 0;
    bool committed = false;
  };

  void listen() {
    auto last_heard = std::chrono::steady_clock::now();
    while (!service_.stopping &&
           std::chrono::steady_clock::now() - last_heard < idle_session_timeout) {
      if (const auto message = socket_.receive(200ms)) {
        last_heard = std::chrono::steady_clock::now();
        handle(*message);
      }
      relay();
      if (stream_) stream_->check();
    }
  }

  // A bad event is answered with an error, and the session goes on.
  void handle(const std::string& message) {
    Json cause;
    try {
      const Json event = parse_object(message);
      cause = member(event, "event_id", Json());
      const auto type = member<std::string>(event, "type", "");
      if (type == "input_audio_buffer.append")
        return append(member<std::string>(event, "audio", ""));
      if (type == "input_audio_buffer.commit") return commit();
      if (type == "input_audio_buffer.clear") return clear();
      if (type != "session.update" && type != "transcription_session.update") {
        throw HttpError(400, "this server only transcribes, and does not know that event", "type");
      }
      flat_ = type != "session.update";
      update(member(event, "session", Json::object()));
    } catch (const HttpError& refusal) {
      Json error = Json::parse(error_json(refusal));
      error["event_id"] = cause;
      send("error", {{"error", error}});
    }
  }

  void update(const Json& session) {
    RealtimeSettings settings = settings_;
    settings.update(session);
    try {
      const LiveStream trial(service_.models.acquire(settings.model)->engine, settings.live, {});
    } catch (const Error& error) {
      throw describe(error);
    }
    end_stream();
    settings_ = settings;
    send_settings("updated");
  }

  void append(const std::string& audio) {
    const auto bytes = decode_base64(audio);
    if (!bytes) throw HttpError(400, "the audio is not base64", "audio");
    if (!stream_) {
      model_ = service_.models.acquire(settings_.model);
      decoder_ = PcmDecoder(settings_.encoding);
      stream_start_ = heard_;
      stream_.emplace(model_->engine, settings_.live, [this](const LiveEvent& event) {
        events_.post(event);
        socket_.wake();
      });
    }
    const std::vector<float> samples = decoder_.decode(*bytes);
    const double seconds = static_cast<double>(samples.size()) / settings_.live.input_rate;
    heard_ += seconds;
    service_.metrics.count_audio(seconds);
    stream_->push(samples);
  }

  void commit() {
    if (heard_ == committed_to_) throw HttpError(400, "there is no audio to commit");
    committed_to_ = heard_;
    commits_.push_back(heard_);
    if (stream_) return stream_->flush();
    answer_commit(false);
  }

  // The stream cannot forget some audio and keep the rest, so what is committed is waited for.
  void clear() {
    relay();
    while (!commits_.empty() || (!items_.empty() && items_.front().committed)) {
      stream_->check();
      relay(100ms);
    }
    stream_.reset();
    events_.take();
    items_.clear();
    committed_to_ = heard_;
    send("input_audio_buffer.cleared", Json::object());
  }

  void end_stream() {
    if (stream_) stream_->finish();
    relay();
    stream_.reset();
  }

  void relay(std::chrono::milliseconds wait = {}) {
    for (const LiveEvent& event : events_.take(wait)) on_event(event);
  }

  Item& oldest_item() {
    if (items_.empty()) items_.push_back({.id = new_id("item"), .start = last_end_});
    return items_.front();
  }

  void on_event(const LiveEvent& event) {
    const double start = stream_start_ + event.start;
    const double end = stream_start_ + event.end;
    const bool turns = settings_.detect_turns;
    if (event.type == Type::speech_started && turns) {
      items_.push_back({.id = new_id("item"), .start = start});
      send("input_audio_buffer.speech_started",
           {{"item_id", items_.back().id}, {"audio_start_ms", std::lround(start * 1000)}});
    } else if (event.type == Type::speech_stopped && turns) {
      send("input_audio_buffer.speech_stopped",
           {{"item_id", items_.back().id}, {"audio_end_ms", std::lround(end * 1000)}});
      announce(items_.back(), end);
    } else if (event.type == Type::final) {
      Item& item = oldest_item();
      item.text += item.text.empty() ? trimmed(event.text) : event.text;
      if (turns) send_delta(item);
    } else if (event.type == Type::partial) {
      send("harken.preview", {{"item_id", oldest_item().id}, {"text", event.text}});
    } else if (event.type == Type::behind) {
      send("harken.behind", {{"seconds", end - start}});
    } else if (event.type == Type::turn_ended && turns) {
      complete();
    } else if (event.type == Type::flushed && !commits_.empty()) {
      answer_commit(turns && start < end);
    }
  }

  // A commit is answered by exactly one item: the turn that it cut short, or one of its own.
  void answer_commit(bool answered) {
    const double end = commits_.front();
    commits_.pop_front();
    if (answered) return;
    if (settings_.detect_turns) items_.push_front({.id = new_id("item"), .start = end});
    announce(oldest_item(), end);
    complete();
  }

  void announce(Item& item, double end) {
    item.committed = true;
    item.end = last_end_ = end;
    send("input_audio_buffer.committed", {{"item_id", item.id}, {"previous_item_id", previous_}});
    previous_ = item.id;
  }

  void send_delta(Item& item) {
    if (item.sent == item.text.size()) return;
    send_about(item, "delta", {{"delta", item.text.substr(item.sent)}});
    item.sent = item.text.size();
  }

  void complete() {
    Item& item = items_.front();
    send_delta(item);
    send_about(item, "completed",
               {{"transcript", item.text},
                {"usage", {{"type", "duration"}, {"seconds", item.end - item.start}}}});
    items_.pop_front();
  }

  void send_about(const Item& item, const char* what, Json event) {
    event["item_id"] = item.id;
    event["content_index"] = 0;
    send(std::string(transcription_event) + what, std::move(event));
  }

  void send_settings(const char* what) {
    send(fmt::format("{}.{}", flat_ ? "transcription_session" : "session", what),
         {{"session", settings_.describe("sess_" + id_, flat_)}});
  }

  void send(const std::string& type, Json event) {
    event["type"] = type;
    event["event_id"] = new_id("event");
    socket_.send(dump(event));
  }

  std::string new_id(const char* kind) { return fmt::format("{}_{}{:06}", kind, id_, ++ids_); }

  Service& service_;
  WebSocket& socket_;
  std::string id_;
  int ids_ = 0;
  bool flat_;  // The client speaks the older form of the protocol.
  RealtimeSettings settings_;

  // Seconds since the session's first sample.
  double heard_ = 0;
  double stream_start_ = 0;
  double committed_to_ = 0;
  double last_end_ = 0;
  std::deque<double> commits_;  // Those not yet answered.
  std::deque<Item> items_;      // Those not yet completed.
  Json previous_;

  PcmDecoder decoder_;
  Mailbox<LiveEvent> events_;
  std::shared_ptr<LoadedModel> model_;
  std::optional<LiveStream> stream_;
};

}  // namespace

void serve_realtime(Service& service, HttpConnection& connection, const Request& request) {
  const Gate::Pass place = service.streams.try_enter();
  if (!place) throw HttpError(429, "the server has all the live streams that it takes");
  const auto protocols = offered_protocols(request);
  const bool named = std::ranges::find(protocols, "realtime") != protocols.end();
  WebSocket socket(connection, request, named ? "realtime" : "");
  RealtimeSession(service, socket, request).run();
}

}  // namespace harken::server
