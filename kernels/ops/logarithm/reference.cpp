#include "reference/reference.h"

namespace harken::kernels::reference {

void logarithm(const gpu::Launch& op) {
  for_each_index(op.extent, [&](const Index& at) {
    const double value = std::fmax(load(op.get("x"), at), op.get<float>("least"));
    store(op.get("result"), at, std::log(value));
  });
}

}  // namespace harken::kernels::reference
