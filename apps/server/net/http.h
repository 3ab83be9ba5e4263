#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harken/typed.h"
#include "server/net/socket.h"

namespace harken::server {

// A request that we refuse. `param` names the field at fault, where there is one.
struct HttpError : std::runtime_error {
  HttpError(int status, const std::string& message, std::string param = {})
      : std::runtime_error(message), status(status), param(std::move(param)) {}
  int status;
  std::string param;
};

struct Request {
  std::string method;
  std::string path;                            // As sent, without the query.
  std::map<std::string, std::string> query;    // Decoded.
  std::map<std::string, std::string> headers;  // By lower-case name.
  std::optional<uint64_t> content_length;

  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
  [[nodiscard]] std::string parameter(const std::string& name) const {
    const auto found = query.find(name);
    return found == query.end() ? "" : found->second;
  }
};

using Headers = std::vector<std::pair<std::string, std::string>>;

// The server's side of one HTTP/1 connection.
class HttpConnection {
 public:
  // Once `stopping` is true it takes no new request.
  HttpConnection(Socket& socket, const std::atomic<bool>& stopping);
  ~HttpConnection();

  // Reads the next request's head. Gives nothing when the connection should close.
  std::optional<Request> next_request();
  // Hands over the body piece by piece. Throws 413 past `limit`.
  void read_body(uint64_t limit, const std::function<void(std::string_view)>& take);

  // For the response to the request under way.
  void add_header(std::string name, std::string value);
  void respond(int status, const std::string& type, std::string_view body);
  void begin_events();  // Server-sent events; the connection closes after them.
  void send_event(std::string_view json);
  void keep_events_alive();
  void end_events();
  void mark_upgraded();

  [[nodiscard]] int status() const;  // 0 until the response has begun.
  [[nodiscard]] Socket& socket() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string_view trimmed(std::string_view text);

}  // namespace harken::server
