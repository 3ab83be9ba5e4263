// Who may talk to us.
#pragma once

#include <string>
#include <vector>

namespace harken::server {

struct Request;
class HttpConnection;

struct AccessOptions {
  std::string api_key;               // Empty for none.
  std::vector<std::string> hosts;    // Names beside localhost and addresses; "*" for any.
  std::vector<std::string> origins;  // Web sites beside our own; "*" for any.
};

// Refuses requests that a web page elsewhere made the user's browser send, whether directly or by
// pointing its own name at us. Lets an allowed site read the response.
void check_sender(const AccessOptions& options, const Request& request, HttpConnection& connection);

void check_key(const AccessOptions& options, const Request& request);

// The WebSocket protocols that the client offers.
std::vector<std::string> offered_protocols(const Request& request);

}  // namespace harken::server
