// A host and port, as users type them.
#pragma once

#include <string>

namespace harken::cli {

struct Endpoint {
  std::string host = "127.0.0.1";
  int port = 0;
};

// "9000", "host:9000" or "[::1]:9000"
Endpoint parse_endpoint(const std::string& typed, int least_port);

}  // namespace harken::cli
