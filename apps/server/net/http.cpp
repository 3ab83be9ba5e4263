#include "server/net/http.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/field.hpp>
#include <boost/beast/http/status.hpp>
#include <cctype>
#include <charconv>
#include <limits>

#include "server/limits.h"

namespace harken::server {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using Clock = std::chrono::steady_clock;

constexpr auto poll_interval = std::chrono::milliseconds(200);

std::string_view view(beast::string_view text) { return {text.data(), text.size()}; }

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 2] + 1, byte, 16).ptr == &text[i + 2] + 1) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i] == '+' ? ' ' : text[i];
    }
  }
  return decoded;
}

// Beast checks the syntax and the framing; this keeps what it finds.
class Parser final : public http::basic_parser<true> {
 public:
  Parser() {
    header_limit(max_header_bytes);
    body_limit(std::numeric_limits<uint64_t>::max());
  }

  Request request;
  int version = 11;
  std::string body;  // What has arrived and has not been taken yet.

 private:
  using Code = beast::error_code;
  using Length = boost::optional<uint64_t>;

  void on_request_impl(http::verb, beast::string_view method, beast::string_view target,
                       int http_version, Code&) override {
    version = http_version;
    request.method = view(method);
    std::string_view rest = view(target);
    request.path = rest.substr(0, rest.find('?'));
    for (rest.remove_prefix(request.path.size()); !rest.empty();) {
      const std::string_view pair = rest.substr(1, rest.find('&', 1) - 1);
      const size_t equals = std::min(pair.find('='), pair.size());
      request.query[percent_decoded(pair.substr(0, equals))] =
          percent_decoded(pair.substr(std::min(equals + 1, pair.size())));
      rest.remove_prefix(pair.size() + 1);
    }
  }
  void on_field_impl(http::field, beast::string_view name, beast::string_view value,
                     Code&) override {
    if (is_header_done()) return;  // A trailer.
    std::string& kept = request.headers[lower_case(view(name))];
    if (!kept.empty()) kept += ", ";
    kept += view(value);
  }
  size_t on_body_impl(beast::string_view bytes, Code&) override {
    body += view(bytes);
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t, beast::string_view bytes, Code& code) override {
    return on_body_impl(bytes, code);
  }
  void on_response_impl(int, beast::string_view, int, Code&) override {}
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const Length&, Code&) override {}
  void on_chunk_header_impl(uint64_t, beast::string_view, Code&) override {}
  void on_finish_impl(Code&) override {}
  // Recent versions of Beast demand this, and older ones have nothing for it to override.
  void on_trailer_field_impl(http::field, beast::string_view, beast::string_view, Code&) {}
};

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

struct HttpConnection::State {
  Socket& socket;
  const std::atomic<bool>& stopping;
  std::string unparsed;
  std::optional<Parser> parser;
  Headers headers;
  int status = 0;
  bool reusable = true;

  bool receive(Duration timeout) {
    std::array<char, 65536> buffer;
    const auto size = socket.read(buffer, timeout);
    if (size) unparsed.append(buffer.data(), *size);
    return size.has_value();
  }

  // Returns whether it got anywhere.
  bool parse() {
    if (unparsed.empty()) return false;
    beast::error_code code;
    const size_t used = parser->put(boost::asio::buffer(unparsed), code);
    unparsed.erase(0, used);
    if (code == http::error::header_limit || (used == 0 && unparsed.size() > max_header_bytes)) {
      throw HttpError(431, "the request's headers are too large");
    }
    if (code && code != http::error::need_more) {
      throw HttpError(400, "that is not an HTTP request: " + code.message());
    }
    return used > 0;
  }

  void send_head(int code, std::string_view first_bytes) {
    status = code;
    reusable = reusable && !stopping && parser->is_done() && parser->keep_alive();
    std::string head = fmt::format("HTTP/1.1 {} {}\r\n", code,
                                   view(http::obsolete_reason(http::int_to_status(code))));
    headers.emplace_back("Connection", reusable ? "keep-alive" : "close");
    headers.emplace_back("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : headers) head += fmt::format("{}: {}\r\n", name, value);
    socket.write(head.append("\r\n").append(first_bytes));
  }

  // Proxies speak HTTP/1.0, which has no chunks, unless told otherwise.
  void send_piece(std::string_view bytes) {
    socket.write(parser->version < 11 ? std::string(bytes)
                                      : fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes));
  }
};

HttpConnection::HttpConnection(Socket& socket, const std::atomic<bool>& stopping)
    : state_(new State{socket, stopping}) {}

HttpConnection::~HttpConnection() = default;

std::optional<Request> HttpConnection::next_request() {
  State& s = *state_;
  if (!s.reusable) {
    if (!s.parser->is_done()) s.socket.linger();
    return std::nullopt;
  }
  s.parser.emplace();
  s.headers.clear();
  s.status = 0;
  const auto deadline = Clock::now() + header_timeout;
  while (!s.parser->is_header_done()) {
    if (s.parse()) continue;
    if (Clock::now() > deadline || (!s.receive(poll_interval) && s.stopping)) return std::nullopt;
  }
  if (const auto length = s.parser->content_length()) s.parser->request.content_length = *length;
  return s.parser->request;
}

void HttpConnection::read_body(uint64_t limit, const std::function<void(std::string_view)>& take) {
  State& s = *state_;
  const Request& request = s.parser->request;
  const auto check = [&](uint64_t size) {
    if (size > limit) {
      throw HttpError(413, fmt::format("the request is over the limit of {} MB", limit / 1000000));
    }
  };
  check(request.content_length.value_or(0));
  if (lower_case(request.header("expect")) == "100-continue" && s.parser->version >= 11) {
    s.socket.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  for (uint64_t total = 0; !s.parser->is_done();) {
    if (!s.parse() && !s.receive(stall_timeout)) throw HttpError(408, "the upload stalled");
    total += s.parser->body.size();
    check(total);
    take(s.parser->body);
    s.parser->body.clear();
  }
}

void HttpConnection::add_header(std::string name, std::string value) {
  state_->headers.emplace_back(std::move(name), std::move(value));
}

void HttpConnection::respond(int status, const std::string& type, std::string_view body) {
  add_header("Content-Type", type);
  add_header("Content-Length", std::to_string(body.size()));
  state_->send_head(status, state_->parser->request.method == "HEAD" ? "" : body);
}

void HttpConnection::begin_events() {
  state_->reusable = false;
  add_header("Content-Type", "text/event-stream; charset=utf-8");
  add_header("Cache-Control", "no-store");
  add_header("X-Accel-Buffering", "no");  // Or nginx holds the events back.
  if (state_->parser->version >= 11) add_header("Transfer-Encoding", "chunked");
  state_->send_head(200, "");
}

void HttpConnection::send_event(std::string_view json) {
  state_->send_piece(fmt::format("data: {}\n\n", json));
}

void HttpConnection::keep_events_alive() { state_->send_piece(":\n\n"); }
void HttpConnection::end_events() { state_->send_piece(""); }

void HttpConnection::mark_upgraded() {
  state_->status = 101;
  state_->reusable = false;
}

int HttpConnection::status() const { return state_->status; }
Socket& HttpConnection::socket() const { return state_->socket; }

}  // namespace harken::server
