#include "reference/reference.h"

namespace harken::kernels::reference {

void unfold(const gpu::Launch& op) {
  const Tensor &x = op.get("x"), &result = op.get("result");
  const int64_t stride = op.get<int64_t>("stride");
  for_each_index(result.shape, [&](const Index& at) {
    const auto [clip, time, tap, channel] = at;
    const int64_t row = (time * stride) + tap - (result.shape[2] / 2);
    store(result, at, row >= 0 && row < x.rows() ? load(x, {0, clip, row, channel}) : 0);
  });
}

}  // namespace harken::kernels::reference
