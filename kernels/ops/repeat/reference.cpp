#include "reference/reference.h"

namespace harken::kernels::reference {
namespace {

float repeated(const Tensor& pattern, Index at) {
  for (int axis = 0; axis < 4; ++axis) at[axis] %= pattern.shape[axis];
  return load(pattern, at);
}

}  // namespace

void add_repeat(const gpu::Launch& op) {
  const Tensor &x = op.get("x"), &pattern = op.get("pattern"), &residual = op.get("residual");
  const float scale = op.get<float>("scale");
  const auto activation = op.get<Activation>("activation");
  for_each_index(x.shape, [&](const Index& at) {
    const double addend = double{repeated(pattern, at)} + load(residual, at);
    const double value = (load(x, at) + addend) * scale;
    store(x, at, activate(activation, value));
  });
}

void fma_repeat(const gpu::Launch& op) {
  const Tensor &x = op.get("x"), &mul = op.get("mul"), &add = op.get("add");
  for_each_index(x.shape, [&](const Index& at) {
    const float product = load(x, at) * repeated(mul, at);
    store(x, at, product + repeated(add, at));
  });
}

}  // namespace harken::kernels::reference
