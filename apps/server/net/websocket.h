#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/net/http.h"

namespace harken::server {

// The server's side of a WebSocket. During any call it reads ahead and answers pings, however many
// messages are waiting to be taken. Methods throw Disconnected once the peer has gone.
class WebSocket {
 public:
  enum class Reason { going_away, too_big };

  // Completes the handshake, agreeing to `protocol` if that is not empty. Reading pauses once
  // `max_waiting` bytes have come without the waiting messages ever running out.
  WebSocket(HttpConnection& connection, const Request& request, const std::string& protocol,
            uint64_t max_waiting);
  ~WebSocket();

  // Returns when the time is up, a message has arrived or `wake` was called.
  void serve(Duration timeout);
  // The oldest message. Throws HttpError 413 in place of one that is past the limit.
  std::optional<Spool> take();
  [[nodiscard]] uint64_t waiting_bytes() const;
  void send(const std::string& text);
  void close(Reason reason);
  // The one method that another thread may call.
  void wake();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace harken::server
