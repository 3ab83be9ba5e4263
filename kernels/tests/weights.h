#pragma once

#include <string>
#include <vector>

#include "harken/kernels/weight_format.h"

namespace harken::kernels::testing {

struct Encoding {
  WeightFormat format = WeightFormat::f32;
  int group = 0;
  bool offsets = false;

  bool operator==(const Encoding&) const = default;
  [[nodiscard]] std::string name() const;
};

// What `convert` makes: f32, f16, int8 by rows, int4 by groups of 32 with offsets.
std::vector<Encoding> usual_encodings();
// Those, and what only callers bring.
std::vector<Encoding> all_encodings();

struct MatrixSpec {
  int64_t rows = 0;
  int64_t columns = 0;
  Encoding encoding;
  float gain = 1;  // A product with a row is about this many times the size of the row's values.
  uint32_t seed = 0;

  bool operator==(const MatrixSpec&) const = default;
};

HostMatrix random_matrix(const MatrixSpec& spec);

}  // namespace harken::kernels::testing
