// TCP connections. Each is served by one thread, and every wait on one has an end.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace harken::server {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Seconds = std::chrono::duration<double>;

// The peer has left, or has stopped reading.
struct Disconnected : std::runtime_error {
  Disconnected() : std::runtime_error("the client left") {}
};

struct TooSlow : std::runtime_error {
  TooSlow() : std::runtime_error("the upload stalled, or is below the server's least rate") {}
};

struct Stopped : std::runtime_error {
  Stopped() : std::runtime_error("the server had to stop before this was done; send it again") {}
};

// Once it has begun nothing new is taken on. Once it is overdue, what is under way is given up.
class Shutdown {
 public:
  void begin(Seconds allowed) { deadline_ = (Clock::now().time_since_epoch() + allowed).count(); }
  [[nodiscard]] bool begun() const { return deadline_ != never; }
  [[nodiscard]] bool overdue(Duration by = {}) const {
    return begun() && Clock::now().time_since_epoch() - by > Ticks(deadline_.load());
  }

 private:
  using Ticks = std::chrono::duration<double, Duration::period>;
  static constexpr double never = -1;
  std::atomic<double> deadline_ = never;
};

// How long a peer may keep us waiting. It starts with `max_stall` seconds in hand, each second of
// waiting costs one, and each `min_rate` bytes earn one back.
struct Pace {
  double max_stall = 60;
  int min_rate = 500;
};

class Socket {
 public:
  struct State;
  explicit Socket(std::unique_ptr<State> state);
  ~Socket();

  // For a peer that owes us nothing. Gives nothing at the deadline or in a shutdown.
  std::optional<size_t> read_idle(std::span<char> buffer, Clock::time_point deadline);
  // For the rest of something that it has begun. Throws TooSlow or Stopped.
  size_t read(std::span<char> buffer);
  [[nodiscard]] bool readable() const;
  void write(std::string_view bytes);

  // Throws Disconnected or Stopped when work for this peer should end, and otherwise gives whether
  // it has finished sending. Only a write tells such a peer from one that has left, so now and
  // then this sends one byte early of `next_bytes`, with which the next write must begin.
  bool check_peer(std::string_view next_bytes);
  // Closing with unread bytes resets the connection, and the peer might never see our last words.
  void linger();
  [[nodiscard]] std::string peer() const;
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

// Accepts connections until a shutdown begins, and serves each on a thread of its own.
class Listener {
 public:
  using Handler = std::function<void(Socket&)>;

  struct Options {
    std::string host;
    int port = 0;  // 0 takes a free one.
    int max_connections = 0;
    Pace pace;
    Handler serve;
    Handler refuse;  // Takes the place of `serve` past `max_connections`.
  };

  Listener(Options options, const Shutdown& shutdown);
  // Waits for the handlers.
  ~Listener();

  [[nodiscard]] int port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

class DatagramSender {
 public:
  DatagramSender(const std::string& host, int port);
  ~DatagramSender();
  // Nobody need be listening.
  void send(std::string_view bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

bool is_address(const std::string& host);  // Rather than a name.
bool is_loopback(const std::string& host);

}  // namespace harken::server
