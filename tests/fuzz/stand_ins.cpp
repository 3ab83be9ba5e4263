#include "stand_ins.h"

#include <nlohmann/json.hpp>

#include "fuzz.h"
#include "harken/analysis.h"
#include "harken/kernels/device.h"
#include "pipeline/transcribe.h"
#include "pipeline/turn_finder.h"
#include "server/net/websocket.h"

namespace harken::fuzz {
namespace {
int idle_checks = 0;  // Of the live stream, since it was last given anything.
}  // namespace

server::Service& service() {
  static server::Service shared({.max_upload_bytes = 2000, .log = [](const std::string&) {}});
  return shared;
}

server::Socket peer(std::string_view input) {
  auto state = std::make_unique<server::Socket::State>();
  if (!input.empty()) *state = {input.substr(1), size_t{1} + static_cast<uint8_t>(input.front())};
  return server::Socket(std::move(state));
}

}  // namespace harken::fuzz

namespace harken::server {

Socket::Socket(std::unique_ptr<State> state) : state_(std::move(state)) {}
Socket::~Socket() = default;
void Socket::write(std::string_view /*bytes*/) {}
bool Socket::readable() const { return false; }
bool Socket::check_peer(std::string_view /*next_bytes*/) { return false; }
void Socket::linger() {}
std::string Socket::peer() const { return "-"; }
bool is_address(const std::string& /*host*/) { return false; }

std::optional<size_t> Socket::read_idle(std::span<char> buffer, Clock::time_point /*deadline*/) {
  return read(buffer);
}

size_t Socket::read(std::span<char> buffer) {
  if (state_->unread.empty()) throw Disconnected();
  const size_t size = state_->unread.copy(buffer.data(), std::min(buffer.size(), state_->piece));
  state_->unread.remove_prefix(size);
  return size;
}

struct WebSocket::State {
  Socket::State& peer;
};

WebSocket::WebSocket(HttpConnection& connection, const Request&, const std::string&, uint64_t)
    : state_(new State{connection.socket().state()}) {}
WebSocket::~WebSocket() = default;
void WebSocket::serve(Duration /*timeout*/) {}
uint64_t WebSocket::waiting_bytes() const { return state_->peer.unread.size(); }
void WebSocket::close(Reason /*reason*/) {}
void WebSocket::wake() {}

std::optional<Spool> WebSocket::take() {
  if (state_->peer.unread.empty()) throw Disconnected();
  fuzz::idle_checks = 0;
  const std::string_view line = fuzz::take_part(state_->peer.unread, '\n');
  if (line.empty()) return std::nullopt;
  Spool message;
  message.append(line);
  return message;
}

void WebSocket::send(const std::string& text) {
  fuzz::require(nlohmann::json::accept(text), "every event is JSON");
}

}  // namespace harken::server

namespace harken {

kernels::HostMatrix kernels::Device::reorder(const HostMatrix& matrix) const { return matrix; }

struct Engine::Core {
  EngineInfo info{.model = "stand-in"};
};

Engine::Engine(const EngineOptions& /*options*/) : core_(std::make_unique<Core>()) {}
Engine::~Engine() = default;
const EngineInfo& Engine::info() const { return core_->info; }
int Engine::concurrency() const { return 1; }

void Engine::check(const TranscribeOptions& options) const {
  pipeline::check_options(
      {.name = "stand-in", .languages = {"en", "de"}, .translates = true, .context_tokens = 223},
      options);
}

Detection detect_language(const Engine&, const AudioInput&, const TranscribeOptions&,
                          const std::atomic<bool>*) {
  return {};
}

Transcript Engine::transcribe(const AudioInput&, const TranscribeOptions&, const Observer&) const {
  return {.language = "en"};
}

// The real turn finder, to which a positive sample is a fifth of a second of speech. Text comes
// only when the stream is next checked, as it comes late from a model.
class LiveStream::Worker {
 public:
  Worker(const LiveOptions& options, const std::function<void(const LiveEvent&)>& on_event)
      : turns(options, on_event), emit_(on_event) {}

  void catch_up() {
    using Type = LiveEvent::Type;
    for (; !turns.chores.empty() && !turns.chores.front().open; turns.chores.pop_front()) {
      const pipeline::Chore& chore = turns.chores.front();
      const Type type = chore.kind == pipeline::Chore::Kind::phrase  ? Type::final
                        : chore.kind == pipeline::Chore::Kind::flush ? Type::flushed
                                                                     : Type::turn_ended;
      emit_({type, " word", pipeline::seconds_of(chore.begin), pipeline::seconds_of(chore.end)});
    }
    if (!turns.chores.empty()) emit_({Type::partial, " wor"});
  }

  pipeline::TurnFinder turns;

 private:
  std::function<void(const LiveEvent&)> emit_;
};

LiveStream::LiveStream(const Engine& engine, const LiveOptions& options,
                       std::function<void(const LiveEvent&)> on_event) {
  engine.check({.language = options.language, .vad_threshold = options.vad_threshold});
  if (options.pause < 0 || options.pause > 60) throw Error(ErrorCode::invalid_argument, "pause");
  if (!on_event) on_event = [](const LiveEvent&) {};
  worker_ = std::make_unique<Worker>(options, on_event);
}

LiveStream::~LiveStream() = default;
double LiveStream::waiting() const { return 0; }
void LiveStream::flush() { worker_->turns.flush(worker_->turns.position()); }

void LiveStream::push(std::span<const float> samples) {
  fuzz::idle_checks = 0;
  for (const float sample : samples) {
    for (int frame = 0; frame < 6; ++frame) worker_->turns.add_frame(sample > 0 ? 1 : 0);
  }
}

void LiveStream::check() const {
  fuzz::require(++fuzz::idle_checks < 5, "a session waits only for what will come");
  worker_->catch_up();
}

}  // namespace harken
