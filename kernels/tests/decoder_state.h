// Caches and memories for the cases that attend.
#pragma once

#include <numeric>

#include "tests/table.h"

namespace harken::kernels::testing {

// The numbers of all cells, in a random order.
inline std::vector<int32_t> shuffled_cells(Random& random, int64_t cells) {
  std::vector<int32_t> order(cells);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = cells - 1; i > 0; --i) std::swap(order[i], order[random.between(0, i)]);
  return order;
}

// Keys and values in the listed cells; the others hold NaN. Values have a mean, so that a wrong
// normalisation shows.
inline Cache cache_with(Rig& rig, const std::vector<int32_t>& used, const Shape& shape,
                        DType type) {
  Cache cache{rig.output(shape, {type}), rig.output(shape, {type})};
  for (const int32_t cell : used) {
    rig.fill(cache.keys.select(0, cell), [&](int64_t) { return 2 * rig.random.unit(); });
    rig.fill(cache.values.select(0, cell), [&](int64_t) { return 0.5F + rig.random.unit(); });
  }
  return cache;
}

inline Memory memory_with(Rig& rig, MemorySpec spec, int layers, int64_t width,
                          const Encoding& encoding, bool must_fold = false) {
  for (int i = 0; i < layers; ++i) {
    spec.layers.push_back({.key = rig.matrix(width, width, encoding),
                           .value = rig.matrix(width, width, encoding),
                           .value_bias = rig.input({width})});
  }
  return rig.memory(spec, must_fold);
}

inline const char* name_of(MemoryForm form) {
  return form == MemoryForm::folded ? "folded" : "cached";
}

}  // namespace harken::kernels::testing
