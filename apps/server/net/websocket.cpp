#include "server/net/socket_state.h"
// The header above goes first.
#include <boost/asio/post.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "server/limits.h"
#include "server/net/websocket.h"

namespace harken::server {

namespace asio = boost::asio;
namespace beast = boost::beast;

struct WebSocket::State {
  explicit State(Socket::State& socket) : socket(socket), stream(socket.socket) {}

  // Waits for the write or close that was started with `finisher`.
  void wait() {
    if (!socket.run_until(finished, write_timeout) || error) throw Disconnected();
  }
  auto finisher() {
    finished = false;
    return [this](const beast::error_code& code, auto...) {
      if (code) error = code;
      finished = true;
    };
  }

  Socket::State& socket;
  beast::websocket::stream<asio::ip::tcp::socket&, false> stream;
  beast::flat_buffer message;
  beast::error_code error;
  bool reading = false;
  bool received = false;
  bool woken = false;
  bool finished = false;
};

WebSocket::WebSocket(HttpConnection& connection, const Request& request,
                     const std::string& protocol)
    : state_(std::make_unique<State>(connection.socket().state())) {
  beast::http::request<beast::http::empty_body> upgrade(beast::http::verb::get, "/", 11);
  for (const auto& [name, value] : request.headers) upgrade.set(name, value);
  if (!beast::websocket::is_upgrade(upgrade)) throw HttpError(426, "this route is a WebSocket");

  connection.mark_upgraded();
  state_->stream.read_message_max(max_message_bytes);
  state_->stream.set_option(
      beast::websocket::stream_base::decorator([protocol](beast::websocket::response_type& reply) {
        reply.set(beast::http::field::server, "harken");
        if (!protocol.empty()) reply.set(beast::http::field::sec_websocket_protocol, protocol);
      }));
  state_->stream.accept(upgrade, state_->error);
  if (state_->error) throw Disconnected();
}

// NOLINTNEXTLINE(bugprone-exception-escape): the handlers that it runs only set flags.
WebSocket::~WebSocket() {
  beast::error_code ignored;
  ignored = state_->socket.socket.close(ignored);
  state_->socket.cancel();
}

std::optional<std::string> WebSocket::receive(Duration timeout) {
  State& s = *state_;
  if (!std::exchange(s.reading, true)) {
    s.stream.async_read(s.message, [&s](const beast::error_code& code, size_t) {
      if (code) s.error = code;
      s.received = s.woken = true;
    });
  }
  s.socket.run_until(s.woken, timeout);
  s.woken = false;
  if (s.error) throw Disconnected();
  if (!s.received) return std::nullopt;
  s.reading = s.received = false;
  std::string text(static_cast<const char*>(s.message.data().data()), s.message.size());
  s.message.clear();
  return text;
}

void WebSocket::send(const std::string& text) {
  state_->stream.async_write(asio::buffer(text), state_->finisher());
  state_->wait();
}

void WebSocket::close() {
  state_->stream.async_close(beast::websocket::close_code::going_away, state_->finisher());
  state_->socket.run_until(state_->finished, std::chrono::seconds(2));
}

void WebSocket::wake() {
  asio::post(state_->socket.loop, [this] { state_->woken = true; });
}

}  // namespace harken::server
