#include "cpu/context.h"

#include <cstring>

#include "harken/kernels/half.h"

namespace harken::kernels::cpu {

Run row_of(const Tensor& tensor, int64_t row) {
  if (row < tensor.shape[2]) return run_at(tensor, row * tensor.strides[2]);
  const int64_t outer = row / tensor.shape[2];
  return run_at(tensor, outer / tensor.shape[1] * tensor.strides[0] +
                            outer % tensor.shape[1] * tensor.strides[1] +
                            row % tensor.shape[2] * tensor.strides[2]);
}

void Context::load(const Run& from, int64_t count, float* to) const {
  if (from.type == DType::f16) {
    const auto* halves = reinterpret_cast<const uint16_t*>(from.start);
    if (from.stride == 1) return floats.widen(halves, to, count);
    for (int64_t i = 0; i < count; ++i) to[i] = from_half(halves[i * from.stride]);
  } else if (from.stride == 1) {
    std::memcpy(to, from.start, count * sizeof(float));
  } else {
    const auto* values = reinterpret_cast<const float*>(from.start);
    for (int64_t i = 0; i < count; ++i) to[i] = values[i * from.stride];
  }
}

void Context::store(const float* from, int64_t count, const Run& to) const {
  if (to.type == DType::f16) {
    auto* halves = reinterpret_cast<uint16_t*>(to.start);
    if (to.stride == 1) return floats.narrow(from, halves, count);
    for (int64_t i = 0; i < count; ++i) halves[i * to.stride] = to_half(from[i]);
  } else if (to.stride == 1) {
    std::memcpy(to.start, from, count * sizeof(float));
  } else {
    auto* values = reinterpret_cast<float*>(to.start);
    for (int64_t i = 0; i < count; ++i) values[i * to.stride] = from[i];
  }
}

}  // namespace harken::kernels::cpu
