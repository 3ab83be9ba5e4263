#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "harken/kernels/device.h"

namespace harken::kernels::testing {

// How far a result may lie from the reference's value e:
//
//   (scale + |e|) * (4 u + 2^-22 sqrt(terms)) + the rounding of an f16 output.
//
// u is the rounding of an operand at the variant's Precision: 2^-11 for f16, 2^-7 for int8, 2^-5
// for fp8, and 2^-21 for f32, which leaves 8 units in the last place for exp, erf and division.
// Rounded operands move a sum of random terms by about 0.6 u of its usual size, and f32 additions
// move it by about 2^-25 sqrt(terms), so both parts allow six standard deviations or more.
struct Tolerance {
  double scale = 0;                  // The usual size of what is summed; 0 demands the same value.
  int64_t terms = 1;                 // The length of the longest sum.
  Precision floor = Precision::f32;  // f16 where the program keeps f16 values between operations.
};

struct Expectation {
  Tensor view;
  Tolerance tolerance;
};

using Image = std::vector<std::byte>;  // The whole of one buffer.

// Calls visit(element, count) for each element's place in its buffer, in row-major order.
template <typename Visit>
void for_each_element(const Tensor& view, Visit visit) {
  int64_t count = 0;
  for (int64_t i = 0; i < view.shape[0]; ++i) {
    for (int64_t j = 0; j < view.shape[1]; ++j) {
      for (int64_t row = 0; row < view.rows(); ++row) {
        const int64_t start =
            view.offset + (i * view.strides[0]) + (j * view.strides[1]) + (row * view.strides[2]);
        for (int64_t c = 0; c < view.columns(); ++c) visit(start + (c * view.strides[3]), count++);
      }
    }
  }
}

struct Verdict {
  std::string failure;  // Empty when the images agree.
  double worst = 0;     // The largest error, as a share of what is allowed.
};

// Within the views the images agree to their tolerances, and elsewhere bit for bit.
Verdict compare(const Image& actual, const Image& expected, std::span<const Expectation> views,
                Precision precision);

}  // namespace harken::kernels::testing
