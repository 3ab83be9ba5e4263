#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/net/http.h"

namespace harken::server {

// The server's side of a WebSocket. Methods throw Disconnected once the peer has gone.
class WebSocket {
 public:
  // Completes the handshake, agreeing to `protocol` if that is not empty.
  WebSocket(HttpConnection& connection, const Request& request, const std::string& protocol);
  ~WebSocket();

  // Gives nothing when the time is up or `wake` was called.
  std::optional<std::string> receive(Duration timeout);
  void send(const std::string& text);
  void close();
  // The one method that another thread may call.
  void wake();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace harken::server
