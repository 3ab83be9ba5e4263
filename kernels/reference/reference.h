// The specification of every operation: plain loops over host memory, with sums in double.
#pragma once

#include <array>
#include <cmath>
#include <cstring>
#include <numbers>
#include <vector>

#include "core/operations.h"
#include "harken/kernels/half.h"
#include "portable_kernels.h"

namespace harken::kernels::reference {

class HostBuffer final : public Buffer {
 public:
  // All bits are set, so that a float that was never written reads as NaN.
  explicit HostBuffer(size_t bytes) : Buffer(bytes), data(bytes, std::byte{0xff}) {}
  std::vector<std::byte> data;
};

// A matrix kept as it was given.
class HostPanels final : public Panels {
 public:
  explicit HostPanels(const HostMatrix& source);
  [[nodiscard]] size_t bytes() const override;
  [[nodiscard]] Tensor tiles() const override;

  HostMatrix matrix;

 private:
  std::shared_ptr<HostBuffer> values_;
  std::vector<float> scales_;
  std::vector<float> offsets_;
};

inline const HostPanels& host_panels(const Panels& panels) {
  return static_cast<const HostPanels&>(panels);
}

using Index = std::array<int64_t, 4>;

inline std::byte* address(const Tensor& tensor, const Index& at) {
  int64_t element = tensor.offset;
  for (int axis = 0; axis < 4; ++axis) element += at[axis] * tensor.strides[axis];
  return static_cast<HostBuffer&>(*tensor.buffer).data.data() + (element * size_of(tensor.type));
}

template <typename Value>
Value fetch(const Tensor& tensor, const Index& at) {
  Value value{};
  std::memcpy(&value, address(tensor, at), sizeof value);
  return value;
}

template <typename Value>
void put(const Tensor& tensor, const Index& at, Value value) {
  std::memcpy(address(tensor, at), &value, sizeof value);
}

// An absent tensor reads as zeros.
inline float load(const Tensor& tensor, const Index& at) {
  if (!tensor) return 0;
  return tensor.type == DType::f16 ? from_half(fetch<uint16_t>(tensor, at))
                                   : fetch<float>(tensor, at);
}

inline void store(const Tensor& tensor, const Index& at, double value) {
  if (tensor.type == DType::f16) {
    put(tensor, at, to_half(static_cast<float>(value)));
  } else {
    put(tensor, at, static_cast<float>(value));
  }
}

inline int32_t index_at(const Tensor& indices, int64_t i) {
  return fetch<int32_t>(indices, {0, 0, 0, i});
}

// The first row of this row's sequence, and the one after its last.
inline std::array<int64_t, 2> sequence_of(const Tensor& bounds, int64_t row) {
  return {fetch<int32_t>(bounds, {0, 0, row, 0}), fetch<int32_t>(bounds, {0, 0, row, 1})};
}

// The elements of a view in row-major order.
std::vector<float> values_of(const Tensor& tensor);
// The same for a view of a memory's bank, which has peaks if it is rounded.
std::vector<float> values_of(const Tensor& bank, const Tensor& peaks);
// The tensor with four axes, so that they can be named by their places.
inline Tensor four_axes(Tensor tensor) {
  tensor.rank = 4;
  return tensor;
}

template <typename Visit>
void for_each_index(const Index& shape, Visit visit) {
  Index at{};
  for (at[0] = 0; at[0] < shape[0]; ++at[0]) {
    for (at[1] = 0; at[1] < shape[1]; ++at[1]) {
      for (at[2] = 0; at[2] < shape[2]; ++at[2]) {
        for (at[3] = 0; at[3] < shape[3]; ++at[3]) visit(at);
      }
    }
  }
}

double dot(const float* a, const float* b, int64_t count);

inline double activate(Activation activation, double x) {
  if (activation == Activation::none) return x;
  if (activation == Activation::gelu) return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
  if (activation == Activation::relu) return x < 0 ? 0 : x;
  return (activation == Activation::silu ? x : 1) * (0.5 + (0.5 * std::tanh(x / 2)));
}

// Throws for an index that breaks the caller's promise, where another back end might crash.
void check_index(const char* operation, int64_t index, int64_t limit);

// ops/*/reference.cpp defines a function of the name of each portable kernel.
#define HARKEN_DECLARE(kernel) void kernel(const gpu::Launch& op);
PORTABLE_KERNELS(HARKEN_DECLARE)
#undef HARKEN_DECLARE

void run(const gpu::Launch& op);
void run(const Matmul& op);
void run(const LogSpectrum& op);
void run(const LayerNorm& op);
void run(const Attention& op);
void run(const RelativeAttention& op);
void run(const CacheWrite& op);
void run(const SelfAttention& op);
void run(const CrossAttention& op);
void run(const Recode& op);
void run(const Pick& op);

}  // namespace harken::kernels::reference
