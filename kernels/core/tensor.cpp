#include "harken/kernels/tensor.h"

#include <algorithm>

#include "core/layout.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

// Where a logical axis lies in `shape` and `strides`.
int place_of(const char* operation, const Tensor& tensor, int axis) {
  if (axis < -tensor.rank || axis >= tensor.rank) {
    refuse(operation, "{} has no axis {}", describe(tensor), axis);
  }
  return axis < 0 ? 4 + axis : 4 - tensor.rank + axis;
}

Tensor narrowed(const char* operation, Tensor tensor, int axis, int64_t begin, int64_t count) {
  const int place = place_of(operation, tensor, axis);
  if (begin < 0 || count < 0 || begin > tensor.shape[place] - count) {
    refuse(operation, "{} from {} lie outside axis {} of {}", count, begin, axis, describe(tensor));
  }
  tensor.shape[place] = count;
  if (count > 0) tensor.offset += begin * tensor.strides[place];
  return tensor;
}

}  // namespace

Tensor Tensor::over(std::shared_ptr<Buffer> buffer, DType type, const Shape& shape) {
  dense_bytes("tensor", type, shape);
  Tensor tensor{.buffer = std::move(buffer), .type = type, .rank = static_cast<int>(shape.size())};
  std::copy(shape.rbegin(), shape.rend(), tensor.shape.rbegin());
  int64_t stride = 1;
  for (int place = 3; place >= 4 - tensor.rank; --place) {
    tensor.strides[place] = stride;
    stride *= tensor.shape[place];
  }
  check_view("tensor", "the view", tensor);
  return tensor;
}

int64_t Tensor::size(int axis) const { return shape[place_of("size", *this, axis)]; }

Shape Tensor::sizes() const { return {shape.end() - rank, shape.end()}; }

bool Tensor::is_dense() const {
  int64_t stride = 1;
  for (int place = 3; place >= 0; --place) {
    if (shape[place] != 1 && strides[place] != stride) return elements() == 0;
    stride *= shape[place];
  }
  return true;
}

Tensor Tensor::slice(int axis, int64_t begin, int64_t count) const {
  return narrowed("slice", *this, axis, begin, count);
}

Tensor Tensor::select(int axis, int64_t index) const {
  Tensor result = narrowed("select", *this, axis, index, 1);
  for (int place = place_of("select", *this, axis); place > 0; --place) {
    result.shape[place] = shape[place - 1];
    result.strides[place] = strides[place - 1];
  }
  result.shape[0] = 1;
  result.strides[0] = 0;
  --result.rank;
  return result;
}

Tensor Tensor::transposed(int first, int second) const {
  const int a = place_of("transposed", *this, first);
  const int b = place_of("transposed", *this, second);
  Tensor result = *this;
  std::swap(result.shape[a], result.shape[b]);
  std::swap(result.strides[a], result.strides[b]);
  return result;
}

Tensor Tensor::reshaped(const Shape& sizes) const {
  dense_bytes("reshaped", type, sizes);
  if (auto result = try_reshape(*this, sizes)) return *result;
  refuse("reshaped", "{} with strides {} cannot be viewed as {}", describe(*this),
         describe(Shape(strides.end() - rank, strides.end())), describe(sizes));
}

Tensor Tensor::broadcast(const Shape& sizes) const {
  dense_bytes("broadcast", type, sizes);
  if (auto result = try_broadcast(*this, sizes)) return *result;
  refuse("broadcast", "{} does not broadcast to {}", describe(*this), describe(sizes));
}

}  // namespace harken::kernels
