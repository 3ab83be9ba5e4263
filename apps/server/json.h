#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/json_limits.h"
#include "harken/error.h"
#include "server/limits.h"
#include "server/net/http.h"

namespace harken::server {

using Json = nlohmann::json;

// Clients' own bytes come back in error messages, and need not be UTF-8.
inline std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline Json parse_object(std::string_view text) {
  try {
    base::check_json_limits(text, max_message_values);
  } catch (const Error& error) {
    throw HttpError(400, error.what());
  }
  Json value = Json::parse(text, nullptr, false);
  if (!value.is_object()) throw HttpError(400, "the message is not a JSON object");
  return value;
}

// The member, or `otherwise` where it is missing or null. One of another type is refused.
template <class T>
T member(const Json& object, const char* name, T otherwise) {
  if (!object.is_object() || !object.contains(name) || object[name].is_null()) return otherwise;
  try {
    return object[name].get<T>();
  } catch (const Json::type_error&) {
    throw HttpError(400, std::string("'") + name + "' has the wrong type", name);
  }
}

}  // namespace harken::server
