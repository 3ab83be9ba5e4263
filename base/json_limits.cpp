#include "base/json_limits.h"

#include <fmt/core.h>

#include "harken/error.h"

namespace harken::base {

// The parser's callback could do this too, but makes long lists take quadratic time.
void check_json_limits(std::string_view text, size_t max_values) {
  int depth = 0;
  size_t values = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size() && depth >= 0; ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    const bool opens = c == '[' || c == '{';
    if (c == ']' || c == '}') --depth;
    if (opens && ++depth > max_json_depth) {
      throw Error(ErrorCode::bad_input,
                  fmt::format("the JSON is nested more than {} deep", max_json_depth));
    }
    if ((opens || c == ',') && ++values > max_values) {
      throw Error(ErrorCode::too_large,
                  fmt::format("the JSON is past the limit of {} values; split it", max_values));
    }
  }
}

}  // namespace harken::base
