#include "reference/reference.h"

namespace harken::kernels::reference {

void patches(const gpu::Launch& op) {
  const Tensor &x = op.get("x"), &result = op.get("result");
  const auto number = [&](const char* name) { return op.get<int64_t>(name); };
  const int64_t rows = result.shape[0] / x.shape[0], tall = number("tall"), wide = number("wide");
  for_each_index({x.shape[0], rows, result.shape[1], x.columns()}, [&](const Index& at) {
    const auto [clip, time, place, channel] = at;
    for (int64_t i = 0; i < tall; ++i) {
      for (int64_t j = 0; j < wide; ++j) {
        const int64_t y = (time * number("down")) + ((i - (tall / 2)) * number("dilation"));
        const int64_t z = (place * number("stride")) - number("left") + j;
        const bool outside = y < 0 || y >= x.shape[1] || z < 0 || z >= x.shape[2];
        store(result, {(clip * rows) + time, place, (i * wide) + j, channel},
              outside ? 0 : load(x, {clip, y, z, channel}));
      }
    }
  });
}

}  // namespace harken::kernels::reference
