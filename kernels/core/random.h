// Seeded numbers that are the same with every compiler and standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "harken/kernels/pick.h"

namespace harken::kernels {

class Random {
 public:
  explicit Random(uint32_t seed) : state_(mix_bits(seed)) {}
  explicit Random(std::string_view name) {
    for (const char letter : name) state_ = mix_bits(state_ + letter);
  }

  uint32_t bits() { return mix_bits(state_ += 0x9e3779b9U); }
  // Uniform between -1 and 1.
  float unit() { return static_cast<float>(static_cast<int32_t>(bits())) * 0x1p-31F; }
  // Inclusive.
  int64_t between(int64_t low, int64_t high) { return low + (bits() % (high - low + 1)); }
  bool one_in(int count) { return bits() % count == 0; }

  template <typename Value>
  Value among(std::initializer_list<Value> values) {
    return values.begin()[bits() % values.size()];
  }

 private:
  uint32_t state_ = 0;
};

}  // namespace harken::kernels
