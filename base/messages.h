// Pieces of the one-line messages that people read.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "harken/error.h"

namespace harken::base {

inline void require(bool holds, const std::string& message,
                    ErrorCode code = ErrorCode::invalid_argument) {
  if (!holds) throw Error(code, message);
}

// "name: message", unless the message names it already.
std::string about(const std::string& name, std::string_view message);

// What to tell the user, also where the standard library threw it.
std::string failure_text(const std::exception& failure);

std::string time_text(double seconds);  // "1:30", "2:01:30"

}  // namespace harken::base
