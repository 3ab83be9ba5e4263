// Blocking sockets with deadlines. Each is used by one thread.
#pragma once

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

using Duration = std::chrono::steady_clock::duration;

// The peer has left, or has stopped sending or reading.
struct Disconnected : std::runtime_error {
  Disconnected() : std::runtime_error("the client left") {}
};

class Socket {
 public:
  struct State;
  explicit Socket(std::unique_ptr<State> state);
  ~Socket();

  // Gives nothing when no byte comes in time. Throws Disconnected at the end of the stream.
  std::optional<size_t> read(std::span<char> buffer, Duration timeout);
  void write(std::string_view bytes);
  [[nodiscard]] bool peer_left();
  // Closing with unread bytes resets the connection, and the peer might never see our last words.
  void linger();
  [[nodiscard]] std::string peer() const;
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

// Accepts connections, and serves each on a thread of its own.
class Listener {
 public:
  using Handler = std::function<void(Socket&)>;

  // Port 0 takes a free one. Past `max_connections`, a peer is sent `refusal` and let go.
  Listener(const std::string& host, int port, int max_connections, std::string refusal,
           Handler handler);
  // Stops accepting and waits for the handlers.
  ~Listener();

  [[nodiscard]] int port() const;
  [[nodiscard]] int connections() const;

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
