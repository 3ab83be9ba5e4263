// Errors for the caller's mistakes. Each starts with the operation's name.
#pragma once

#include <fmt/core.h>

#include <string>

#include "harken/error.h"
#include "harken/kernels/tensor.h"

namespace harken::kernels {

[[noreturn]] void throw_invalid(const char* operation, fmt::string_view text,
                                fmt::format_args values);

template <typename... Values>
[[noreturn]] void refuse(const char* operation, fmt::string_view text, const Values&... values) {
  throw_invalid(operation, text, fmt::make_format_args(values...));
}

template <typename... Values>
void require(bool holds, const char* operation, fmt::string_view text, const Values&... values) {
  if (!holds) refuse(operation, text, values...);
}

const char* name_of(DType type);
std::string describe(const Shape& shape);    // "[3, 5]"
std::string describe(const Tensor& tensor);  // "f32 [3, 5]"

}  // namespace harken::kernels
