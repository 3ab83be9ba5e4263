#pragma once

#include <string_view>

#include "server/net/http.h"

namespace harken::server {

// Whether `name` is one of the files of web/, which are embedded in the program.
// The asset that a path asks for, which may not exist.
std::string_view asset_at(std::string_view path, std::string_view front_page);
bool is_asset(std::string_view name);
void send_asset(HttpConnection& connection, std::string_view name);

}  // namespace harken::server
