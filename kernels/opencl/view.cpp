#include "opencl/view.h"

#include <fmt/core.h>

#include <bit>

#include "opencl/panels.h"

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
  view.layout = tensor.type != DType::i32 && has_quads(tensor) ? Layout::quads : Layout::strided;
  view.offset = static_cast<int32_t>(tensor.offset);
  for (size_t axis = 0; axis < 4; ++axis) {
    view.shape[axis] = axis_size(tensor.shape[axis]);
    view.strides[axis] = tensor.shape[axis] == 1 ? 0 : static_cast<int32_t>(tensor.strides[axis]);
  }
}

Operand operand_of(const Panels& weights) {
  const gpu::DevicePanels& panels = gpu::on_device(weights);
  const Panels::Format& format = panels.format();
  constexpr std::array types{Type::f32, Type::f16, Type::int8, Type::int4};  // By WeightFormat.
  return {memory_of(*panels.buffer),
          {.type = types.at(static_cast<size_t>(format.format)),
           .layout = format.group != 0 ? Layout::grouped_panels : Layout::panels,
           .shape = {1, 1, axis_size(format.rows), axis_size(format.columns)},
           .chunks = static_cast<int32_t>(panels.shape.lines()),
           .scales = static_cast<int32_t>(panels.value_bytes / 4),
           .groups = static_cast<int32_t>(panels.shape.row_terms()),
           .group_shift = format.group != 0 ? std::countr_zero<unsigned>(format.group) : 0}};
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
