#include "endpoint.h"

#include "values.h"

namespace harken::cli {

Endpoint parse_endpoint(const std::string& typed, int least_port) {
  const size_t colon = typed.rfind(':');
  Endpoint endpoint{
      .port = static_cast<int>(parse_integer(typed.substr(colon + 1), least_port, 65535))};
  if (colon == std::string::npos) return endpoint;
  std::string host = trimmed(typed.substr(0, colon));
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  if (!host.empty()) endpoint.host = host;
  return endpoint;
}

}  // namespace harken::cli
