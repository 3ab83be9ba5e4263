#pragma once

#include <string_view>

#include "server/net/http.h"

namespace harken::server {

// Whether `name` is one of the files of web/, which are embedded in the program.
bool is_asset(std::string_view name);
void send_asset(HttpConnection& connection, std::string_view name);

}  // namespace harken::server
