#include "server/net/socket_state.h"
// The header above goes first.
#include <fmt/core.h>

#include <array>
#include <boost/asio/post.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <cstring>

#include "server/limits.h"
#include "server/net/websocket.h"

namespace harken::server {

namespace asio = boost::asio;
namespace beast = boost::beast;

struct WebSocket::State {
  State(Socket::State& socket, uint64_t max_waiting)
      : socket(socket), stream(socket.stream.socket()), max_waiting(max_waiting) {}

  // Runs a handshake, a write or a close, which a peer that does not read would hold up for ever.
  template <class Start>
  bool complete(const Start& start, Seconds allowed) {
    const auto began = Clock::now();
    const auto outcome = socket.complete(start, [&] {
      if (Clock::now() - began > allowed || socket.shutdown.overdue(parting_time)) {
        socket.stream.close();
      }
    });
    return !outcome.error;
  }

  void read_on() {
    if (sizes.empty()) unbroken = 0;
    if (reading || ended || unbroken > max_waiting) return;
    reading = true;
    stream.async_read_some(asio::buffer(piece), [this](const beast::error_code& code, size_t size) {
      reading = false;
      ended = ended || code;
      woken = woken || ended || stream.is_message_done();
      if (ended) return;
      keep({piece.data(), size});
      read_on();
    });
  }

  // Nothing is kept past the limit or after a failure, but reading goes on, for the sake of pings.
  void keep(std::string_view part) {
    if (refusal) return;
    try {
      arriving += part.size();
      if (arriving > max_message_bytes) {
        throw HttpError(413, fmt::format("a message is over the limit of {} bytes; send less audio "
                                         "at a time",
                                         max_message_bytes));
      }
      bytes.append(part);
      unbroken += part.size();
      if (!stream.is_message_done()) return;
      const uint32_t size = std::exchange(arriving, 0);
      sizes.append({reinterpret_cast<const char*>(&size), sizeof size});
      unbroken += sizeof size;
    } catch (const HttpError&) {
      refusal = std::current_exception();
    }
  }

  Socket::State& socket;
  beast::websocket::stream<asio::ip::tcp::socket&, false> stream;
  uint64_t max_waiting;
  std::array<char, 16384> piece{};
  Spool bytes;                 // Of the messages that wait, and of the one that is arriving.
  Spool sizes;                 // Of those that wait.
  uint32_t arriving = 0;       // Bytes so far.
  uint64_t unbroken = 0;       // Bytes since no message was waiting, which the files still hold.
  std::exception_ptr refusal;  // Follows the last message that waits.
  bool reading = false;
  bool ended = false;
  bool woken = false;
};

WebSocket::WebSocket(HttpConnection& connection, const Request& request,
                     const std::string& protocol, uint64_t max_waiting)
    : state_(std::make_unique<State>(connection.socket().state(), max_waiting)) {
  State& s = *state_;
  beast::http::request<beast::http::empty_body> upgrade(beast::http::verb::get, "/", 11);
  for (const auto& [name, value] : request.headers) upgrade.set(name, value);
  if (!beast::websocket::is_upgrade(upgrade)) throw HttpError(426, "this route is a WebSocket");

  connection.mark_upgraded();
  s.stream.read_message_max(0);  // Beast would close at once, and earlier audio is still owed text.
  s.stream.set_option(
      beast::websocket::stream_base::decorator([protocol](beast::websocket::response_type& reply) {
        reply.set(beast::http::field::server, "harken");
        if (!protocol.empty()) reply.set(beast::http::field::sec_websocket_protocol, protocol);
      }));
  if (!s.complete([&](auto done) { s.stream.async_accept(upgrade, done); },
                  s.socket.most_in_hand())) {
    throw Disconnected();
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): once it has ended, its handlers only set flags.
WebSocket::~WebSocket() {
  state_->ended = true;
  state_->socket.stream.close();
  state_->socket.loop.poll();
  while (state_->reading) state_->socket.loop.run_one();
}

void WebSocket::serve(Duration timeout) {
  State& s = *state_;
  s.read_on();
  const auto deadline = Clock::now() + timeout;
  s.socket.loop.poll_one();
  while (!s.woken && s.socket.loop.run_one_until(deadline) > 0) {
  }
  s.woken = false;
  if (s.ended) throw Disconnected();
}

std::optional<Spool> WebSocket::take() {
  State& s = *state_;
  if (s.sizes.empty()) {
    if (s.refusal) std::rethrow_exception(s.refusal);
    return std::nullopt;
  }
  uint32_t size = 0;
  std::memcpy(&size, s.sizes.take(sizeof size).data(), sizeof size);
  Spool message;
  while (message.size() < size) {
    message.append(s.bytes.take(std::min<size_t>(size - message.size(), Spool::piece_bytes)));
  }
  return message;
}

uint64_t WebSocket::waiting_bytes() const { return state_->bytes.size(); }

void WebSocket::send(const std::string& text) {
  State& s = *state_;
  s.read_on();
  if (!s.complete([&](auto done) { s.stream.async_write(asio::buffer(text), done); },
                  s.socket.most_in_hand())) {
    throw Disconnected();
  }
}

void WebSocket::close(Reason reason) {
  using Code = beast::websocket::close_code;
  const Code code = reason == Reason::too_big ? Code::too_big : Code::going_away;
  state_->complete([&](auto done) { state_->stream.async_close(code, done); }, parting_time);
}

void WebSocket::wake() {
  asio::post(state_->socket.loop, [this] { state_->woken = true; });
}

}  // namespace harken::server
