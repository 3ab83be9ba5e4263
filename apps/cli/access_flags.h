// Addresses, and who may use a port that we listen on: one rule for `serve` and for the captions
// page.
#pragma once

#include <string>

#include "flags.h"
#include "server/access.h"

namespace harken::cli {

struct AccessSettings {
  server::AccessOptions options;
  bool open_to_all = false;
};

// Also reads the key from the environment.
void add_access_flags(Flags& flags, AccessSettings& access);

// Bad usage where other machines can reach `host`, unless there is a key or the user waived it.
void demand_key(const AccessSettings& access, const std::string& host);

// A host and port, as users type them.
struct Endpoint {
  std::string host = "127.0.0.1";
  int port = 0;
};

// "9000", "host:9000" or "[::1]:9000"
Endpoint parse_endpoint(const std::string& typed, int least_port);

std::string address_text(const std::string& host, int port);  // "[::1]:8000"

}  // namespace harken::cli
