#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <numeric>

#include "harken/kernels/ops.h"

namespace harken::kernels {

using Floats = std::vector<float>;

inline constexpr DType f32 = DType::f32;
inline constexpr DType f16 = DType::f16;

// The text of the Error that `act` throws.
inline std::string refusal(const std::function<void()>& act) {
  try {
    act();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline void expect_near(const Floats& actual, const Floats& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], tolerance) << "at " << i;
}

inline HostMatrix host_matrix(const Floats& values, int64_t rows) {
  return {
      .rows = rows, .columns = std::ssize(values) / rows, .data = std::as_bytes(std::span(values))};
}

class OnReference : public ::testing::Test {
 protected:
  Tensor blank(const Shape& shape, DType type = f32) { return device.allocate(type, shape); }
  Tensor words(const std::vector<int32_t>& values) {
    return device.upload(DType::i32, {std::ssize(values)}, std::as_bytes(std::span(values)));
  }
  // 0, 1, 2 and so on.
  Tensor counting(const Shape& shape) {
    Floats values(blank(shape).elements());
    std::iota(values.begin(), values.end(), 0.0F);
    return ops.upload(values, shape);
  }

  Device device{"reference"};
  Ops ops{device};
  Program program;
};

}  // namespace harken::kernels
