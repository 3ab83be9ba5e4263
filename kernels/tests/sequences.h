// Sequences that lie end to end, for the operations that take their bounds.
#pragma once

#include <algorithm>
#include <cmath>

#include "tests/table.h"

namespace harken::kernels::testing {

// A negative length stands for that many rows of padding.
using Lengths = std::vector<int32_t>;

inline std::vector<int32_t> bounds_of(const Lengths& lengths) {
  std::vector<int32_t> bounds;
  for (const int32_t length : lengths) {
    const auto first = static_cast<int32_t>(bounds.size() / 2);
    for (int i = 0; i < std::abs(length); ++i) {
      bounds.insert(bounds.end(), {length < 0 ? 0 : first, length < 0 ? 0 : first + length});
    }
  }
  return bounds;
}

inline Lengths random_lengths(Random& random, int64_t longest) {
  Lengths lengths(random.between(1, 4));
  for (int32_t& length : lengths) {
    length = static_cast<int32_t>(random.one_in(4) ? -random.between(1, 9)
                                                   : random_size(random, longest));
  }
  return lengths;
}

struct Sequences {
  Tensor x, bounds;
};

// An input of [rows, rest...] whose padding rows are NaN, so that reading one shows.
inline Sequences sequences(Rig& rig, const Lengths& lengths, Shape rest, const Layout& layout,
                           const Range& range = {}) {
  const std::vector<int32_t> bounds = bounds_of(lengths);
  const int64_t rows = std::ssize(bounds) / 2;
  rest.insert(rest.begin(), rows);
  const Tensor x = rig.input(rest, layout, range);
  for (int64_t row = 0; row < rows; ++row) {
    if (bounds[(2 * row) + 1] == 0) rig.fill(x.select(0, row), NAN);
  }
  return {x, rig.words(bounds).reshaped({rows, 2})};
}

}  // namespace harken::kernels::testing
