#include "vulkan/launch.h"

#include <bit>

namespace harken::kernels::vulkan {
namespace {

// The specialisation constants that tensor.glsl declares.
enum Mask { half_mask, aligned_mask, present_mask };

int64_t stride_of(const Tensor& tensor, int axis) {
  return tensor.shape[axis] > 1 ? tensor.strides[axis] : 0;
}

}  // namespace

bool is_aligned(const Tensor& tensor) {
  const int64_t starts = tensor.offset | tensor.columns() | stride_of(tensor, 0) |
                         stride_of(tensor, 1) | stride_of(tensor, 2);
  return tensor.strides[3] == 1 && starts % 8 == 0;
}

Launch::Launch(Shader shader, uint32_t threads, int64_t groups, uint32_t subgroup)
    : kernel_{.shader = shader, .subgroup = subgroup, .constants = {0, 0, 0, threads, threads}},
      groups_(groups) {}

Launch& Launch::bind(const Tensor& tensor, bool written) {
  const uint32_t bit = 1U << bindings_.size();
  Binding& binding = bindings_.emplace_back();
  if (!tensor) return *this;
  kernel_.constants[present_mask] |= bit;
  if (tensor.type == DType::f16) kernel_.constants[half_mask] |= bit;
  if (tensor.type != DType::i32 && is_aligned(tensor)) kernel_.constants[aligned_mask] |= bit;
  if (tensor.elements() == 0) return *this;

  int64_t last = tensor.offset;
  for (int axis = 0; axis < 4; ++axis) last += (tensor.shape[axis] - 1) * tensor.strides[axis];
  // Halves are written by whole words.
  binding = {.kind = Binding::Kind::tensor,
             .buffer = tensor.buffer.get(),
             .begin = tensor.offset * size_of(tensor.type) / 4 * 4,
             .end = (((last + 1) * size_of(tensor.type)) + 3) / 4 * 4,
             .written = written};
  return *this;
}

Launch& Launch::workspace(Binding::Kind kind, size_t bytes) {
  bindings_.push_back(
      {.kind = bytes == 0 ? Binding::Kind::absent : kind, .end = bytes, .written = true});
  return *this;
}

Launch& Launch::real(float value) { return words(std::bit_cast<uint32_t>(value)); }

Launch& Launch::shape(const Tensor& tensor) {
  return words(tensor.shape[0], tensor.shape[1], tensor.shape[2], tensor.shape[3]);
}

Launch& Launch::view(const Tensor& tensor) {
  return words(tensor.offset, stride_of(tensor, 0), stride_of(tensor, 1), stride_of(tensor, 2),
               stride_of(tensor, 3));
}

Launch& Launch::matrix(const Tensor& tensor) {
  return words(tensor.offset, stride_of(tensor, 2), stride_of(tensor, 3));
}

}  // namespace harken::kernels::vulkan
