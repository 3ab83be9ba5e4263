// HTTP through libcurl, which is loaded on first use: it brings some thirty libraries with it, and
// a machine that has its models needs none of them.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace harken::hub {

struct HttpReply {
  int status = 0;
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string redirect;                        // An absolute URL, where the reply gives one.
  std::string failure;                         // Why the exchange broke off; empty if it did not.
  bool transient = false;                      // Whether that failure may pass.
  bool unconnected = false;                    // The host was found, and took no connection.
  bool unresolved = false;                     // Its name was not found.

  [[nodiscard]] std::string header(const std::string& name) const;  // Empty when absent.
};

// What the callbacks throw ends the exchange and passes to the caller.
struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;
  std::chrono::seconds patience{30};  // For a server that sends nothing.
  // Receives the body of a 2xx reply. Without it the request is a HEAD.
  std::function<void(const HttpReply&, std::span<const std::byte>)> on_body;
  std::function<void()> on_tick;  // At least once a second.
};

// Keeps its connections between requests. It honours the proxy and certificate variables, and
// follows no redirect.
class HttpClient {
 public:
  HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  HttpReply send(const HttpRequest& request);

 private:
  void* handle_;
};

}  // namespace harken::hub
