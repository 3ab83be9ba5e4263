#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "harken/error.h"

namespace harken::checkpoint {

// Throws ErrorCode::bad_model. The message stays one line, whatever it quotes from a file.
template <class... Arguments>
[[noreturn]] void bad_model(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::string message = fmt::format(format, std::forward<Arguments>(arguments)...);
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, '?');
  throw Error(ErrorCode::bad_model, message);
}

}  // namespace harken::checkpoint
