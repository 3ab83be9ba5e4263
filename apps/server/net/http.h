#pragma once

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

#include "base/text.h"
#include "server/net/socket.h"
#include "server/net/spool.h"

namespace harken::server {

// A request that we refuse. `param` names the field at fault, where there is one.
struct HttpError : std::runtime_error {
  HttpError(int status, const std::string& message, std::string param = {})
      : std::runtime_error(message), status(status), param(std::move(param)) {}
  int status;
  std::string param;
  std::vector<std::string> warnings;  // From the work that was done before it failed.
};

struct Request {
  std::string method;
  std::string path;                            // As sent, without the query.
  std::map<std::string, std::string> query;    // Decoded.
  std::map<std::string, std::string> headers;  // By lower-case name.

  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
  [[nodiscard]] std::string parameter(const std::string& name) const {
    const auto found = query.find(name);
    return found == query.end() ? "" : found->second;
  }
};

// The server's side of one HTTP/1 connection.
class HttpConnection {
 public:
  HttpConnection(Socket& socket, const Shutdown& shutdown);
  ~HttpConnection();

  // Reads the next request's head. Gives nothing when the connection should close.
  std::optional<Request> next_request();
  // Hands over the body piece by piece. Throws 413 past `limit`.
  void read_body(uint64_t limit, const std::function<void(std::string_view)>& take);

  // To be called often while the client waits. Throws when work for it should end, and otherwise
  // keeps it from timing out.
  void attend();

  // For the response to the request under way.
  void add_header(const std::string& name, const std::string& value);
  void respond(int status, const std::string& type, std::string_view body);
  void respond(int status, const std::string& type, Spool& body);
  void begin_events();  // Server-sent events; the connection closes after them.
  void send_events(std::string_view bytes);  // What `event_text` gives, cut anywhere.
  void end_events();
  void mark_upgraded();

  [[nodiscard]] int status() const;  // 0 until the response has begun.
  [[nodiscard]] Socket& socket() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline constexpr std::string_view event_opening = "data: ";
inline constexpr std::string_view event_closing = "\n\n";
std::string event_text(std::string_view json);

std::string_view trimmed(std::string_view text);

}  // namespace harken::server
