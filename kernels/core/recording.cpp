#include "core/recording.h"

#include <algorithm>

#include "core/layout.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

// The strides of axes of size 1 mean nothing, so they take the values that kernels look for.
Tensor tidied(Tensor tensor) {
  if (tensor.columns() == 1) tensor.strides[3] = 1;
  for (int axis = 0; axis < 4 - tensor.rank && axis < 3; ++axis) tensor.strides[axis] = 0;
  if (tensor.elements() == 0) tensor.offset = 0;
  return tensor;
}

}  // namespace

Tensor Recorder::scratch(DType type, const Shape& shape) {
  auto buffer = std::make_shared<Buffer>(padded_bytes(dense_bytes(name_, type, shape)));
  recording_.scratch.insert(buffer);
  return Tensor::over(std::move(buffer), type, shape);
}

void Recorder::append(Operation operation) {
  const std::vector<Tensor> writes = footprint(operation).writes;
  if (writes.front().elements() == 0) return;
  recording_.operations.push_back(std::move(operation));
}

Tensor Recorder::floats(const char* role, const Tensor& tensor) const {
  check_view(name_, role, tensor);
  require(tensor.type != DType::i32, name_, "{} must be f32 or f16, not i32", role);
  return tidied(tensor);
}

Tensor Recorder::broadcast(const char* role, const Tensor& tensor, const Shape& shape) const {
  dense_bytes(name_, tensor.type, shape);
  if (auto result = try_broadcast(floats(role, tensor), shape)) return *result;
  refuse(name_, "{}, {}, does not broadcast to {}", role, describe(tensor), describe(shape));
}

Tensor Recorder::words(const char* role, const Tensor& tensor, const Shape& shape) const {
  check_view(name_, role, tensor);
  if (tensor.type != DType::i32 || !tensor.is_dense()) {
    refuse(name_, "{} must be dense i32, not {}{}", role, tensor.is_dense() ? "" : "strided ",
           describe(tensor));
  }
  check_shape(role, tensor, shape);
  return tidied(tensor.reshaped({tensor.shape.end() - std::ssize(shape), tensor.shape.end()}));
}

Tensor Recorder::dense(const char* role, const Tensor& tensor, DType type) {
  const Tensor checked = floats(role, tensor);
  if (checked.type != type || !checked.is_dense()) return copied(checked, type);
  return checked.reshaped(checked.sizes());
}

Tensor Recorder::rows(const char* role, const Tensor& tensor) {
  const Tensor checked = floats(role, tensor);
  const Shape shape{checked.shape[0] * checked.shape[1] * checked.rows(), checked.columns()};
  const std::optional<Tensor> merged = try_reshape(checked, shape);
  if (merged && merged->strides[3] == 1) return *merged;
  return copied(checked, checked.type).reshaped(shape);
}

Tensor Recorder::aligned(const char* role, const Tensor& tensor, DType type) {
  Tensor checked = floats(role, tensor);
  bool fits = checked.type == type && checked.strides[3] == 1 && checked.offset % 8 == 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (checked.strides[axis] % 8 == 0) continue;
    if (checked.shape[axis] == 1) {
      checked.strides[axis] = 0;
    } else {
      fits = false;
    }
  }
  return fits ? checked : copied(checked, type);
}

void Recorder::check_shape(const char* role, const Tensor& tensor, const Shape& shape) const {
  std::array<int64_t, 4> wanted{1, 1, 1, 1};
  std::copy(shape.rbegin(), shape.rend(), wanted.rbegin());
  for (int axis = 0; axis < 4; ++axis) {
    if (wanted[axis] < 0 || wanted[axis] == tensor.shape[axis]) continue;
    std::string text = describe(shape);
    for (size_t at = 0; (at = text.find("-1")) != std::string::npos;) text.replace(at, 2, "any");
    refuse(name_, "{} must be {}, not {}", role, text, describe(tensor.sizes()));
  }
}

void Recorder::check_output(const char* role, const Tensor& out,
                            std::initializer_list<Tensor> inputs) const {
  if (overlaps_itself(out)) refuse(name_, "{}, {}, overlaps itself", role, describe(out));
  for (const Tensor& input : inputs) {
    if (!overlap(out, input)) continue;
    refuse(name_, "{}, {} at offset {}, overlaps the operand {} at offset {}", role, describe(out),
           out.offset, describe(input), input.offset);
  }
}

Tensor Recorder::copied(const Tensor& tensor, DType type) {
  Tensor copy = scratch(type, tensor.sizes());
  append(copying(tensor, copy));
  return copy;
}

void check_bands(const char* operation, const PackedMatrix& matrix) {
  int64_t rows = 0;
  for (const auto& band : matrix.bands) {
    if (band && band->format().columns == matrix.columns) rows += band->format().rows;
  }
  require(matrix.rows >= 0 && rows == (matrix.columns == 0 ? 0 : matrix.rows), operation,
          "the {} by {} matrix did not come from Device::pack", matrix.rows, matrix.columns);
}

}  // namespace harken::kernels
