#pragma once

#include <cstdint>

namespace harken::kernels {

constexpr int64_t ceil_div(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }
constexpr int64_t round_up(int64_t count, int64_t unit) { return ceil_div(count, unit) * unit; }

}  // namespace harken::kernels
