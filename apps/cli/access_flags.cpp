#include "access_flags.h"

#include <fmt/core.h>

#include "base/host.h"
#include "base/text_file.h"
#include "harken/error.h"
#include "paths.h"
#include "server/net/socket.h"
#include "values.h"

namespace harken::cli {
namespace {

constexpr const char* key_variable = "HARKEN_API_KEY";
constexpr size_t max_key_file_bytes = 4096;

void add_list(Flags& flags, const std::string& name, const std::string& placeholder,
              const std::string& help, std::vector<std::string>& into) {
  flags.value(name, placeholder, help, [&into](const std::string& typed) {
    for (const std::string& item : split(typed, ',')) {
      if (!item.empty()) into.push_back(item);
    }
  });
}

}  // namespace

void add_access_flags(Flags& flags, AccessSettings& access) {
  server::AccessOptions& options = access.options;
  options.api_key = trimmed(base::environment(key_variable));
  const auto key = [&options](const std::string& typed) {
    options.api_key = trimmed(typed);
    if (options.api_key.empty()) usage_error("the API key is empty");
    if (options.api_key.find_first_of("\r\n") != std::string::npos) {
      usage_error("the API key has several lines, which no client can send");
    }
  };
  flags.value("--api-key", "KEY", fmt::format("Demand this key (or set {})", key_variable), key);
  flags.value("--api-key-file", "FILE", "The same, from a file", [key](const std::string& path) {
    try {
      key(base::read_text_file(typed_path(path), max_key_file_bytes));
    } catch (const Error& error) {
      usage_error(path + ": " + error.what());
    }
  });
  flags.toggle("--no-api-key", "Serve other machines without one", access.open_to_all);
  add_list(flags, "--allow-host", "NAME", "A name by which clients reach us, or *", options.hosts);
  add_list(flags, "--allow-origin", "URL", "A web site that may call us, or *", options.origins);
}

void demand_key(const AccessSettings& access, const std::string& host) {
  if (access.open_to_all || !access.options.api_key.empty() || server::is_loopback(host)) return;
  usage_error(fmt::format(
      "other machines can reach {}; give a key with {} or --api-key-file, or pass --no-api-key",
      host, key_variable));
}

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

std::string address_text(const std::string& host, int port) {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port);
}

}  // namespace harken::cli
