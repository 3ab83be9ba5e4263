#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harken/options.h"
#include "server/access.h"
#include "server/net/socket.h"

namespace harken::server {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8000;  // 0 takes a free one.
  std::optional<int> wyoming_port;
  std::string wyoming_host;  // Empty for `host`.
  AccessOptions access;

  EngineOptions engine;
  std::vector<std::string> models{""};  // The first serves requests that name none of them.
  TranscribeOptions defaults;
  double unload_after = 0;  // Idle seconds; 0 for never.

  uint64_t max_upload_bytes = uint64_t{8} << 30;
  double max_seconds = 24 * 3600;
  int max_connections = 1024;
  int max_queue = 512;    // Uploads that are arriving, waiting or running.
  int max_streams = 256;  // Realtime sessions.
  Pace pace;
  double max_stop = 25;  // Seconds. Kubernetes kills a process after 30.

  std::function<void(const std::string&)> log;  // One line at a time, from any thread.
};

// Serves from when it is made. Destroying it stops new work, and gives what is under way
// `max_stop` seconds to end.
class Server {
 public:
  explicit Server(ServerOptions options);
  ~Server();

  [[nodiscard]] int port() const;
  [[nodiscard]] std::optional<int> wyoming_port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace harken::server
