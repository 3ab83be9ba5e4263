#include "server/net/http.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/asio/write.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <charconv>
#include <limits>

#include "base/text.h"
#include "server/limits.h"

namespace harken::server {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using Response = http::response<http::buffer_body>;

constexpr std::string_view start_of_every_response = "HTTP/1.1 ";
constexpr auto between_signs_of_life = std::chrono::seconds(10);

std::string_view view(beast::string_view text) { return {text.data(), text.size()}; }

std::string query_decoded(std::string_view part) {
  std::string text(part);
  std::ranges::replace(text, '+', ' ');
  return base::percent_decoded(text);
}

Request request_of(const http::request_header<>& head) {
  std::string_view rest = view(head.target());
  Request request{.method = std::string(view(head.method_string())),
                  .path = std::string(rest.substr(0, rest.find('?')))};
  for (rest.remove_prefix(request.path.size()); !rest.empty();) {
    const std::string_view pair = rest.substr(1, rest.find('&', 1) - 1);
    const size_t equals = std::min(pair.find('='), pair.size());
    request.query[query_decoded(pair.substr(0, equals))] =
        query_decoded(pair.substr(std::min(equals + 1, pair.size())));
    rest.remove_prefix(pair.size() + 1);
  }
  for (const auto& field : head) {
    std::string& kept = request.headers[base::lower_case(view(field.name_string()))];
    if (!kept.empty()) kept += ", ";
    kept += view(field.value());
  }
  return request;
}

// A Socket as Beast's algorithms take it. What the socket throws passes through them.
struct Stream {
  Socket& socket;
  std::optional<Clock::time_point> idle_until;  // Set while we wait for a request's head.

  template <class Buffers>
  size_t read_some(const Buffers& buffers, beast::error_code& error) {
    const asio::mutable_buffer first = *asio::buffer_sequence_begin(buffers);
    const std::span buffer(static_cast<char*>(first.data()), first.size());
    const auto bytes = idle_until ? socket.read_idle(buffer, *idle_until) : socket.read(buffer);
    if (!bytes) throw Disconnected();
    error = {};
    return *bytes;
  }

  template <class Buffers>
  size_t write_some(const Buffers& buffers, beast::error_code& error) {
    const std::string bytes = beast::buffers_to_string(buffers);
    socket.write(bytes);
    error = {};
    return bytes.size();
  }

  template <class Buffers>
  size_t read_some(const Buffers& buffers) {
    beast::error_code none;
    return read_some(buffers, none);
  }

  template <class Buffers>
  size_t write_some(const Buffers& buffers) {
    beast::error_code none;
    return write_some(buffers, none);
  }
};

void check_syntax(const beast::error_code& error) {
  if (error && error != http::error::need_buffer) {
    throw HttpError(400, "that is not an HTTP request: " + error.message());
  }
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string event_text(std::string_view json) {
  return std::string(event_opening).append(json).append(event_closing);
}

struct HttpConnection::State {
  Stream stream;
  const Shutdown& shutdown;
  beast::flat_buffer unparsed{Spool::piece_bytes};
  std::optional<http::request_parser<http::buffer_body>> parser;
  Response response;
  int status = 0;
  bool reusable = true;
  bool mid_event = false;
  bool seen_half_closed = false;
  Clock::time_point last_sent;
  std::optional<Seconds> patience;  // How long the client says that it waits for a byte.

  // Proxies speak HTTP/1.0, which has no chunks and no interim responses, unless told otherwise.
  [[nodiscard]] bool modern() const { return parser && parser->get().version() >= 11; }

  // Sends the head, and then each piece that `next` gives until one is empty.
  void send(Response& message, const std::function<std::string()>& next = {}) {
    http::response_serializer<http::buffer_body> serializer(message);
    last_sent = Clock::now();
    if (!next) {
      http::write_header(stream, serializer);
      return;
    }
    while (!serializer.is_done()) {
      std::string piece = next();
      message.body() = {piece.empty() ? nullptr : piece.data(), piece.size(), !piece.empty()};
      beast::error_code wants_more;
      http::write(stream, serializer, wants_more);
    }
  }

  void send_interim() {
    Response interim(http::status::continue_, 11);
    interim.set("X-Accel-Buffering", "no");
    if (modern()) send(interim);
  }

  void complete_head(int code, const std::string& type) {
    status = code;
    reusable = reusable && !shutdown.begun() && parser && parser->is_done() && parser->keep_alive();
    response.result(code);
    response.set(http::field::connection, reusable ? "keep-alive" : "close");
    response.set(http::field::content_type, type);
    response.set("X-Content-Type-Options", "nosniff");
  }

  void respond(int code, const std::string& type, uint64_t size,
               const std::function<std::string()>& next) {
    complete_head(code, type);
    response.content_length(size);
    send(response, parser && parser->get().method() == http::verb::head ? nullptr : next);
  }
};

HttpConnection::HttpConnection(Socket& socket, const Shutdown& shutdown)
    : state_(new State{{socket}, shutdown}) {}

HttpConnection::~HttpConnection() = default;

std::optional<Request> HttpConnection::next_request() {
  State& s = *state_;
  if (!s.reusable) {
    if (s.parser && !s.parser->is_done()) s.stream.socket.linger();
    return std::nullopt;
  }
  auto& parser = s.parser.emplace();
  parser.header_limit(max_header_bytes);
  parser.body_limit(std::numeric_limits<uint64_t>::max());
  s.response = {};
  s.status = 0;
  s.stream.idle_until = Clock::now() + header_timeout;
  beast::error_code error;
  const size_t size = http::read_header(s.stream, s.unparsed, parser, error);
  s.stream.idle_until.reset();
  if (error == http::error::header_limit || error == http::error::buffer_overflow ||
      size > max_header_bytes) {
    throw HttpError(431, "the request's headers are too large");
  }
  check_syntax(error);

  Request request = request_of(parser.get());
  const std::string timeout = request.header("x-stainless-read-timeout");
  int seconds = 0;
  std::from_chars(timeout.data(), timeout.data() + timeout.size(), seconds);
  s.patience = seconds > 0 ? std::optional(Seconds(seconds)) : std::nullopt;
  return request;
}

void HttpConnection::read_body(uint64_t limit, const std::function<void(std::string_view)>& take) {
  State& s = *state_;
  auto& parser = s.parser.value();
  const auto check = [&](uint64_t size) {
    if (size > limit) {
      throw HttpError(413, fmt::format("the request is over the limit of {} MB", limit / 1000000));
    }
  };
  check(parser.content_length().value_or(0));
  if (beast::iequals(parser.get()[http::field::expect], "100-continue")) s.send_interim();
  s.unparsed.reserve(Spool::piece_bytes);
  std::array<char, Spool::piece_bytes> piece;
  auto& room = parser.get().body();
  for (uint64_t total = 0; !parser.is_done();) {
    room = {piece.data(), piece.size()};
    beast::error_code error;
    http::read_some(s.stream, s.unparsed, parser, error);
    check_syntax(error);
    const size_t size = piece.size() - room.size;
    total += size;
    check(total);
    take({piece.data(), size});
  }
  room = {};
  s.last_sent = Clock::now();
}

void HttpConnection::attend() {
  State& s = *state_;
  const bool half_closed = s.stream.socket.check_peer(s.status == 0 ? start_of_every_response : "");
  const Duration quiet = Clock::now() - s.last_sent;
  if (s.status == 0) {
    // OpenAI's Python client would give up and start again. Others may not expect this response.
    if (!s.patience || quiet < *s.patience * 0.75) return;
    s.send_interim();
    s.reusable = false;  // nginx takes all that follows for a body, which ends only at the close.
  } else if (!s.mid_event && (quiet > between_signs_of_life ||
                              (half_closed && !std::exchange(s.seen_half_closed, true)))) {
    send_events(":\n\n");
  }
}

void HttpConnection::add_header(const std::string& name, const std::string& value) {
  state_->response.set(name, value);
}

void HttpConnection::respond(int status, const std::string& type, std::string_view body) {
  state_->respond(status, type, body.size(), [&] { return std::string(std::exchange(body, {})); });
}

void HttpConnection::respond(int status, const std::string& type, Spool& body) {
  state_->respond(status, type, body.size(), [&] { return body.take(); });
}

void HttpConnection::begin_events() {
  State& s = *state_;
  s.reusable = false;
  s.complete_head(200, "text/event-stream; charset=utf-8");
  add_header("Cache-Control", "no-store");
  add_header("X-Accel-Buffering", "no");  // Or nginx holds the events back.
  s.response.chunked(s.modern());
  s.send(s.response);
}

void HttpConnection::send_events(std::string_view bytes) {
  State& s = *state_;
  if (bytes.empty()) return;
  const asio::const_buffer buffer(bytes.data(), bytes.size());
  if (s.response.chunked()) {
    asio::write(s.stream, http::make_chunk(buffer));
  } else {
    s.stream.socket.write(bytes);
  }
  s.mid_event = !bytes.ends_with(event_closing);
  s.last_sent = Clock::now();
}

void HttpConnection::end_events() {
  if (state_->response.chunked()) asio::write(state_->stream, http::make_chunk_last());
}

void HttpConnection::mark_upgraded() {
  state_->status = 101;
  state_->reusable = false;
}

int HttpConnection::status() const { return state_->status; }
Socket& HttpConnection::socket() const { return state_->stream.socket; }

}  // namespace harken::server
