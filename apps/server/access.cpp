#include "server/access.h"

#include <algorithm>

#include "harken/option_values.h"
#include "server/net/http.h"

namespace harken::server {
namespace {

// "[::1]:80" gives "::1".
std::string host_name(std::string_view authority) {
  if (authority.starts_with('[')) return std::string(authority.substr(1, authority.find(']') - 1));
  return std::string(authority.substr(0, authority.find(':')));
}

// The last two are how Docker's and Podman's containers reach their host. Nobody can register a
// name under .internal, so no web site can point one at us.
bool is_this_machine(std::string_view host) {
  return host == "localhost" || host == "host.docker.internal" ||
         host == "host.containers.internal";
}

// As a browser sends it, though users paste it with a slash.
std::string plain_origin(std::string_view typed) {
  return std::string(typed.substr(0, typed.find_last_not_of('/') + 1));
}

bool listed(const std::vector<std::string>& list, const std::string& value,
            std::string (*plain)(std::string_view)) {
  return std::ranges::any_of(list, [&](const std::string& entry) {
    const std::string allowed = plain(base::lower_case(trimmed(entry)));
    return allowed == "*" || allowed == value;
  });
}

// Takes the same time wherever they differ.
bool same_secret(std::string_view given, std::string_view secret) {
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i) {
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

}  // namespace

void check_sender(const AccessOptions& options, const Request& request,
                  HttpConnection& connection) {
  const std::string authority = base::lower_case(request.header("host"));
  const std::string host = host_name(authority);
  if (!host.empty() && !is_this_machine(host) && !is_address(host) &&
      !listed(options.hosts, host, host_name)) {
    throw HttpError(403, "this server does not answer to that name; start it with --allow-host");
  }

  const std::string origin = base::lower_case(request.header("origin"));
  if (origin.empty() || origin == "http://" + authority || origin == "https://" + authority) return;
  if (!listed(options.origins, origin, plain_origin)) {
    throw HttpError(403, "that web site may not use this server; start it with --allow-origin");
  }
  connection.add_header("Access-Control-Allow-Origin", request.header("origin"));
  connection.add_header("Access-Control-Expose-Headers", "Harken-Warnings, Harken-Incomplete");
  connection.add_header("Vary", "Origin");
}

std::vector<std::string> offered_protocols(const Request& request) {
  return options::split(request.header("sec-websocket-protocol"), ',');
}

void check_key(const AccessOptions& options, const Request& request) {
  if (options.api_key.empty()) return;
  constexpr std::string_view bearer = "bearer ";
  const std::string header = request.header("authorization");
  if (base::lower_case(header).starts_with(bearer) &&
      same_secret(trimmed(std::string_view(header).substr(bearer.size())), options.api_key)) {
    return;
  }
  // A browser cannot give a WebSocket a header, so OpenAI's clients send the key as a protocol.
  for (const std::string& protocol : offered_protocols(request)) {
    if (same_secret(protocol, "openai-insecure-api-key." + options.api_key)) return;
  }
  throw HttpError(401, "the API key is missing or wrong; send it as 'Authorization: Bearer KEY'");
}

}  // namespace harken::server
