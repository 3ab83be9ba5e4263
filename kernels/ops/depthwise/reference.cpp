#include "reference/reference.h"

namespace harken::kernels::reference {

void depthwise(const gpu::Launch& op) {
  const Tensor &x = op.get("x"), &taps = op.get("taps"), &result = op.get("result");
  const int64_t tall = op.get<int64_t>("tall"), wide = op.get<int64_t>("wide");
  const int64_t stride = op.get<int64_t>("stride");
  for_each_index(result.shape, [&](const Index& at) {
    const auto [first, end] = sequence_of(op.get("bounds"), at[1] * stride);
    double sum = load(taps, {0, 0, tall * wide, at[3]});
    for (int64_t tap = 0; tap < tall * wide; ++tap) {
      const int64_t row = (at[1] * stride) + (tap / wide) - (tall / 2);
      const int64_t place = (at[2] * stride) + (tap % wide) - (wide / 2);
      if (row < first || row >= end || place < 0 || place >= x.rows()) continue;
      sum += double{load(taps, {0, 0, tap, at[3]})} * load(x, {0, row, place, at[3]});
    }
    store(result, at, activate(op.get<Activation>("activation"), sum));
  });
}

}  // namespace harken::kernels::reference
