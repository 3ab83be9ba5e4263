#include "reference/reference.h"

namespace harken::kernels::reference {

void max_pool(const gpu::Launch& op) {
  const int64_t size = op.get<int64_t>("size");
  const bool magnitudes = op.get<float>("mirror") < 0;
  for_each_index(op.extent, [&](const Index& at) {
    float best = -INFINITY;
    for (int64_t n = 0; n < size; ++n) {
      const float value = load(op.get("x"), {0, at[1], (at[2] * size) + n, at[3]});
      best = std::fmax(best, magnitudes ? std::fabs(value) : value);
    }
    store(op.get("result"), at, best);
  });
}

}  // namespace harken::kernels::reference
