#include "reference/reference.h"

namespace harken::kernels::reference {

void glu(const gpu::Launch& op) {
  const Tensor &values = op.get("values"), &gates = op.get("gates"), &result = op.get("result");
  for_each_index(result.shape, [&](const Index& at) {
    const double sigmoid = 0.5 + (0.5 * std::tanh(load(gates, at) / 2.0));
    store(result, at, load(values, at) * sigmoid);
  });
}

}  // namespace harken::kernels::reference
