#include "server/net/socket_state.h"
// The header above goes first.
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <boost/asio/ip/udp.hpp>
#include <future>
#include <list>
#include <thread>

#include "harken/error.h"

namespace harken::server {

namespace asio = boost::asio;
using asio::ip::tcp;
using asio::ip::udp;
using boost::system::error_code;
using namespace std::chrono_literals;

namespace {

// Elsewhere it lets a server restart at once. On Windows it lets a second one take the same port.
#ifdef _WIN32
constexpr bool reuses_address = false;
#else
constexpr bool reuses_address = true;
#endif

// Waits until the socket can be read or written.
bool wait_for(Socket::State& state, tcp::socket::wait_type what, Duration timeout) {
  bool done = false;
  state.socket.async_wait(what, [&](const error_code&) { done = true; });
  if (state.run_until(done, timeout)) return true;
  state.cancel();
  return false;
}

template <class Protocol>
typename Protocol::endpoint resolve(asio::io_context& loop, const std::string& host, int port) {
  error_code error;
  const auto found = typename Protocol::resolver(loop).resolve(
      host, std::to_string(port), Protocol::resolver::numeric_service, error);
  if (error || found.empty()) {
    throw Error(ErrorCode::network, fmt::format("cannot find '{}': {}", host, error.message()));
  }
  // A name such as localhost has two addresses, and more programs use the older kind.
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return found.begin()->endpoint();
}

}  // namespace

Socket::Socket(std::unique_ptr<State> state) : state_(std::move(state)) {
  error_code ignored;
  ignored = state_->socket.non_blocking(true, ignored);
  ignored = state_->socket.set_option(tcp::no_delay(true), ignored);
  ignored = state_->socket.set_option(tcp::socket::keep_alive(true), ignored);
}

Socket::~Socket() = default;

std::optional<size_t> Socket::read(std::span<char> buffer, Duration timeout) {
  while (true) {
    error_code error;
    const size_t size = state_->socket.read_some(asio::buffer(buffer.data(), buffer.size()), error);
    if (!error) return size;
    if (error != asio::error::would_block) throw Disconnected();
    if (!wait_for(*state_, tcp::socket::wait_read, timeout)) return std::nullopt;
  }
}

void Socket::write(std::string_view bytes) {
  while (!bytes.empty()) {
    error_code error;
    bytes.remove_prefix(state_->socket.write_some(asio::buffer(bytes.data(), bytes.size()), error));
    if (error && (error != asio::error::would_block ||
                  !wait_for(*state_, tcp::socket::wait_write, write_timeout))) {
      throw Disconnected();
    }
  }
}

bool Socket::peer_left() {
  char byte = 0;
  error_code error;
  state_->socket.receive(asio::buffer(&byte, 1), tcp::socket::message_peek, error);
  return error && error != asio::error::would_block;
}

void Socket::linger() {
  error_code error;
  error = state_->socket.shutdown(tcp::socket::shutdown_send, error);
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  std::array<char, 16384> ignored{};
  while (std::chrono::steady_clock::now() < deadline && read(ignored, 500ms)) {
  }
}

std::string Socket::peer() const {
  error_code error;
  const auto endpoint = state_->socket.remote_endpoint(error);
  return error ? "-" : endpoint.address().to_string();
}

struct Listener::State {
  Socket::State own;  // For its loop.
  tcp::acceptor acceptor{own.loop};
  int port = 0;
  int max_connections = 0;
  std::string refusal;
  Handler handler;
  std::atomic<bool> stopping = false;
  std::atomic<int> connections = 0;
  std::list<std::future<void>> serving;
  std::thread thread;

  void serve(std::unique_ptr<Socket::State> accepted, bool refuse) const {
    try {
      Socket socket(std::move(accepted));
      if (!refuse) return handler(socket);
      socket.write(refusal);
      socket.linger();
    } catch (const Disconnected&) {
      return;
    }
  }

  // Takes one connection if there is one. Returns false otherwise.
  bool accept() {
    auto accepted = std::make_unique<Socket::State>();
    error_code error;
    if (acceptor.accept(accepted->socket, error)) return false;
    // A refusal takes a thread for a moment too, so a flood is simply hung up on.
    if (std::ssize(serving) >= 2 * max_connections) return true;
    const bool refuse = connections >= max_connections;
    std::shared_ptr<void> counted;
    if (!refuse) {
      ++connections;
      counted = {nullptr, [this](void*) { --connections; }};
    }
    serving.push_back(std::async(std::launch::async,
                                 [this, refuse, counted, peer = std::move(accepted)]() mutable {
                                   const auto held = std::move(counted);
                                   serve(std::move(peer), refuse);
                                 }));
    return true;
  }

  void accept_until_stopped() {
    bool readable = false;
    bool waiting = false;
    while (!stopping) {
      serving.remove_if([](auto& job) { return job.wait_for(0s) == std::future_status::ready; });
      if (!waiting) {
        acceptor.async_wait(tcp::acceptor::wait_read, [&](const error_code&) { readable = true; });
      }
      waiting = !own.run_until(readable, 200ms);
      readable = false;
      try {
        while (!stopping && accept()) {
        }
      } catch (const std::exception&) {
        std::this_thread::sleep_for(100ms);  // Out of descriptors or threads, for now.
      }
    }
    error_code ignored;
    ignored = acceptor.close(ignored);
    own.cancel();
  }
};

Listener::Listener(const std::string& host, int port, int max_connections, std::string refusal,
                   Handler handler)
    : state_(std::make_unique<State>()) {
  const auto endpoint = resolve<tcp>(state_->own.loop, host, port);
  try {
    state_->acceptor = tcp::acceptor(state_->own.loop, endpoint, reuses_address);
  } catch (const boost::system::system_error& error) {
    throw Error(ErrorCode::network,
                fmt::format("cannot listen on {} port {}: {}", host, port, error.code().message()));
  }
  state_->acceptor.non_blocking(true);
  state_->port = state_->acceptor.local_endpoint().port();
  state_->max_connections = max_connections;
  state_->refusal = std::move(refusal);
  state_->handler = std::move(handler);
  state_->thread = std::thread([this] { state_->accept_until_stopped(); });
}

Listener::~Listener() {
  state_->stopping = true;
  state_->thread.join();
  state_->serving.clear();
}

int Listener::port() const { return state_->port; }
int Listener::connections() const { return state_->connections; }

struct DatagramSender::State {
  asio::io_context loop;
  udp::socket socket{loop};
  udp::endpoint to;
};

DatagramSender::DatagramSender(const std::string& host, int port)
    : state_(std::make_unique<State>()) {
  state_->to = resolve<udp>(state_->loop, host, port);
  state_->socket.open(state_->to.protocol());
}

DatagramSender::~DatagramSender() = default;

void DatagramSender::send(std::string_view bytes) {
  error_code ignored;
  state_->socket.send_to(asio::buffer(bytes.data(), bytes.size()), state_->to, 0, ignored);
}

bool is_address(const std::string& host) {
  error_code error;
  asio::ip::make_address(host, error);
  return !error;
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || (is_address(host) && asio::ip::make_address(host).is_loopback());
}

}  // namespace harken::server
