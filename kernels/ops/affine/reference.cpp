#include "reference/reference.h"

namespace harken::kernels::reference {

void affine(const gpu::Launch& op) {
  const Tensor& gain = op.get("gain");
  for_each_index(op.extent, [&](const Index& at) {
    const double y =
        (double{load(op.get("x"), at)} * (gain ? load(gain, at) : 1)) + load(op.get("shift"), at);
    store(op.get("result"), at, y < 0 ? y * op.get<float>("slope") : y);
  });
}

}  // namespace harken::kernels::reference
