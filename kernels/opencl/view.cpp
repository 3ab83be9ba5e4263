#include "opencl/view.h"

#include <fmt/core.h>

#include "opencl/context.h"

namespace harken::kernels::opencl {
namespace {

// Only a broadcast axis can be longer than a buffer has elements.
int32_t axis_size(int64_t size) {
  constexpr int64_t limit = int64_t{1} << 30;
  if (size > limit) {
    throw Error(
        ErrorCode::too_large,
        fmt::format("an axis of {} elements is past OpenCL's limit of {}; split it", size, limit));
  }
  return static_cast<int32_t>(size);
}

}  // namespace

Operand::Operand(const Tensor& tensor) {
  if (!tensor || tensor.elements() == 0) {
    view.shape[3] = 0;
    return;
  }
  memory = memory_of(*tensor.buffer);
  view.type = tensor.type == DType::f16 ? Type::f16 : Type::f32;
  view.layout = has_quads(tensor) ? Layout::quads : Layout::strided;
  view.offset = static_cast<int32_t>(tensor.offset);
  for (size_t axis = 0; axis < 4; ++axis) {
    view.shape[axis] = axis_size(tensor.shape[axis]);
    view.strides[axis] = tensor.shape[axis] == 1 ? 0 : static_cast<int32_t>(tensor.strides[axis]);
  }
}

bool has_quads(const Tensor& tensor) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] % 4 != 0) return false;
  }
  return tensor.strides[3] == 1 && tensor.columns() % 4 == 0 && tensor.offset % 4 == 0;
}

Tensor restrided(Tensor tensor, const std::array<int64_t, 4>& shape,
                 const std::array<int64_t, 4>& strides) {
  tensor.rank = 4;
  tensor.shape = shape;
  tensor.strides = strides;
  return tensor;
}

Tensor transposed(const Tensor& tensor) {
  return restrided(tensor, tensor.shape, tensor.strides).transposed();
}

}  // namespace harken::kernels::opencl
