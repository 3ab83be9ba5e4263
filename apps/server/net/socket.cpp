#include "server/net/socket_state.h"
// The header above goes first.
#include <fmt/core.h>

#include <algorithm>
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

constexpr auto between_probes = 10s;

// The stream's own timeout would close the socket, and a slow sender is still owed an answer.
std::optional<size_t> read_unless(Socket::State& state, std::span<char> buffer,
                                  const std::function<bool()>& give_up) {
  state.stream.expires_never();
  const auto [error, bytes] = state.complete(
      [&](auto done) {
        state.stream.async_read_some(asio::buffer(buffer.data(), buffer.size()), done);
      },
      [&] {
        if (give_up()) state.stream.cancel();
      });
  if (error == asio::error::operation_aborted) return std::nullopt;
  if (error) throw Disconnected();
  return bytes;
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
  tcp::socket& socket = state_->stream.socket();
  error_code error;
  error = socket.non_blocking(true, error);
  error = socket.set_option(tcp::no_delay(true), error);
  error = socket.set_option(tcp::socket::keep_alive(true), error);
  const auto endpoint = socket.remote_endpoint(error);
  if (!error) state_->peer = endpoint.address().to_string();
}

Socket::~Socket() = default;

std::optional<size_t> Socket::read_idle(std::span<char> buffer, Clock::time_point deadline) {
  State& s = *state_;
  s.in_hand = s.most_in_hand();
  if (s.shutdown.overdue() || Clock::now() > deadline) return std::nullopt;
  return read_unless(s, buffer, [&] { return s.shutdown.begun() || Clock::now() > deadline; });
}

size_t Socket::read(std::span<char> buffer) {
  State& s = *state_;
  const auto began = Clock::now();
  const auto bytes = read_unless(
      s, buffer, [&] { return s.shutdown.overdue() || Clock::now() - began > s.in_hand; });
  if (s.shutdown.overdue()) throw Stopped();
  s.account(began, bytes.value_or(0));
  if (bytes && s.in_hand.count() > 0) return *bytes;
  s.in_hand = parting_time;
  throw TooSlow();
}

bool Socket::readable() const {
  error_code ignored;
  return state_->stream.socket().available(ignored) > 0;
}

void Socket::write(std::string_view bytes) {
  State& s = *state_;
  const size_t skipped = std::min(s.sent_early, bytes.size());
  s.sent_early -= skipped;
  for (bytes.remove_prefix(skipped); !bytes.empty();) {
    if (s.shutdown.overdue(parting_time)) throw Disconnected();
    const auto began = Clock::now();
    s.stream.expires_after(std::chrono::ceil<Duration>(std::max<Seconds>(s.in_hand, parting_time)));
    const auto [error, written] = s.complete(
        [&](auto done) {
          s.stream.async_write_some(asio::buffer(bytes.data(), bytes.size()), done);
        },
        [&] {
          if (s.shutdown.overdue(parting_time)) s.stream.close();
        });
    if (error) throw Disconnected();
    s.account(began, written);
    bytes.remove_prefix(written);
  }
}

bool Socket::check_peer(std::string_view next_bytes) {
  State& s = *state_;
  if (s.shutdown.overdue()) throw Stopped();
  char byte = 0;
  error_code error;
  s.stream.socket().receive(asio::buffer(&byte, 1), tcp::socket::message_peek, error);
  const bool finished = error == asio::error::eof;
  // Unread bytes, or their end, hide a reset from a reader.
  if (!error || finished) s.stream.socket().remote_endpoint(error);
  if (error && error != asio::error::would_block) throw Disconnected();
  if (finished && s.sent_early < next_bytes.size() && Clock::now() > s.next_probe) {
    const size_t sent = s.sent_early + 1;
    write(next_bytes.substr(0, sent));
    s.sent_early = sent;
    s.next_probe = Clock::now() + between_probes;
  }
  return finished;
}

void Socket::linger() {
  error_code error;
  error = state_->stream.socket().shutdown(tcp::socket::shutdown_send, error);
  const auto deadline = Clock::now() + parting_time;
  const auto over = [&] { return Clock::now() > deadline; };
  std::array<char, 16384> ignored{};
  while (!over() && read_unless(*state_, ignored, over)) {
  }
}

std::string Socket::peer() const { return state_->peer; }

struct Listener::State {
  State(Options given, const Shutdown& shutdown)
      : options(std::move(given)), own(shutdown, options.pace) {}

  Options options;
  Socket::State own;  // For its loop.
  tcp::acceptor acceptor{own.loop};
  int port = 0;
  std::atomic<bool> closing = false;
  std::atomic<int> connections = 0;
  std::list<std::future<void>> serving;
  std::thread thread;

  [[nodiscard]] bool open() const { return !closing && !own.shutdown.begun(); }

  void serve(std::unique_ptr<Socket::State> accepted, bool refuse) const {
    try {
      Socket socket(std::move(accepted));
      if (!refuse) return options.serve(socket);
      options.refuse(socket);
      socket.linger();
    } catch (const Disconnected&) {
      return;
    }
  }

  void forget_finished() {
    serving.remove_if([](auto& job) { return job.wait_for(0s) == std::future_status::ready; });
  }

  void accept() {
    auto accepted = std::make_unique<Socket::State>(own.shutdown, options.pace);
    const auto outcome =
        own.complete([&](auto done) { acceptor.async_accept(accepted->stream.socket(), done); },
                     [&] {
                       forget_finished();
                       error_code ignored;
                       if (!open()) ignored = acceptor.close(ignored);
                     });
    if (!acceptor.is_open()) return;
    if (outcome.error) throw boost::system::system_error(outcome.error);
    forget_finished();
    // A refusal takes a thread for a moment too, so a flood is simply hung up on.
    if (std::ssize(serving) >= 2 * options.max_connections) return;
    const bool refuse = connections >= options.max_connections;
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
  }

  void accept_while_open() {
    while (open()) {
      try {
        accept();
      } catch (const std::exception&) {
        std::this_thread::sleep_for(100ms);  // Out of descriptors or threads, for now.
      }
    }
    error_code ignored;
    ignored = acceptor.close(ignored);
  }
};

Listener::Listener(Options options, const Shutdown& shutdown)
    : state_(std::make_unique<State>(std::move(options), shutdown)) {
  State& s = *state_;
  const auto endpoint = resolve<tcp>(s.own.loop, s.options.host, s.options.port);
  try {
    s.acceptor = tcp::acceptor(s.own.loop, endpoint, reuses_address);
  } catch (const boost::system::system_error& error) {
    throw Error(ErrorCode::network, fmt::format("cannot listen on {} port {}: {}", s.options.host,
                                                s.options.port, error.code().message()));
  }
  s.port = s.acceptor.local_endpoint().port();
  s.thread = std::thread([&s] { s.accept_while_open(); });
}

Listener::~Listener() {
  state_->closing = true;
  state_->thread.join();
  state_->serving.clear();
}

int Listener::port() const { return state_->port; }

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
