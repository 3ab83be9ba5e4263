#include "server/assets.h"

#include <cstdint>
#include <map>

// Made by the build: one ASSET(symbol, "name") for each file.
#define ASSET(symbol, name)                                                         \
  extern "C" const unsigned char symbol[]; /* NOLINT(bugprone-macro-parentheses) */ \
  extern "C" const uint64_t symbol##_size;
#include "asset_list.inc"
#undef ASSET

namespace harken::server {
namespace {

const std::map<std::string_view, std::string_view>& assets() {
#define ASSET(symbol, name) {name, {reinterpret_cast<const char*>(symbol), symbol##_size}},
  static const std::map<std::string_view, std::string_view> all{
#include "asset_list.inc"
  };
#undef ASSET
  return all;
}

}  // namespace

std::string_view asset_at(std::string_view path, std::string_view front_page) {
  if (!path.starts_with('/')) return {};
  return path == "/" ? front_page : path.substr(1);
}

bool is_asset(std::string_view name) { return assets().contains(name); }

void send_asset(HttpConnection& connection, std::string_view name) {
  const char* type = name.ends_with(".html")  ? "text/html; charset=utf-8"
                     : name.ends_with(".css") ? "text/css; charset=utf-8"
                     : name.ends_with(".svg") ? "image/svg+xml"
                                              : "text/javascript; charset=utf-8";
  connection.add_header("Content-Security-Policy",
                        "default-src 'self'; media-src blob:; base-uri 'none'; "
                        "form-action 'none'; frame-ancestors 'self'");
  connection.add_header("Cache-Control", "no-cache");
  connection.respond(200, type, assets().at(name));
}

}  // namespace harken::server
