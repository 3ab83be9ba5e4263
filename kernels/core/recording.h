// What a Program holds, and the checks and fix-ups that its methods share.
#pragma once

#include <memory>
#include <unordered_set>
#include <vector>

#include "core/operations.h"

namespace harken::kernels {

struct Recording {
  DType activation = DType::f32;
  std::vector<Operation> operations;
  // The buffers of scratch tensors. They have a size and no memory; the planner replaces them.
  std::unordered_set<std::shared_ptr<Buffer>> scratch;
};

// Appends the operations of one of Program's methods, whose name starts every error.
// The methods that take a `role` check a tensor and return it in the form that operations.h
// promises, through a copy where its layout or type requires one.
class Recorder {
 public:
  Recorder(Recording& recording, const char* name) : recording_(recording), name_(name) {}

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] DType activation() const { return recording_.activation; }

  Tensor scratch(DType type, const Shape& shape);
  // Drops an operation that writes nothing.
  void append(Operation operation);

  // f32 or f16, with any strides.
  [[nodiscard]] Tensor floats(const char* role, const Tensor& tensor) const;
  [[nodiscard]] Tensor broadcast(const char* role, const Tensor& tensor, const Shape& shape) const;
  // Dense i32. A negative size in `shape` accepts any.
  [[nodiscard]] Tensor words(const char* role, const Tensor& tensor, const Shape& shape) const;
  Tensor dense(const char* role, const Tensor& tensor, DType type);
  // All axes but the last are merged.
  Tensor rows(const char* role, const Tensor& tensor);
  Tensor aligned(const char* role, const Tensor& tensor, DType type);

  // A negative size in `shape` accepts any. Outer sizes of 1 may be left out or added.
  void check_shape(const char* role, const Tensor& tensor, const Shape& shape) const;
  // `out` overlaps neither itself nor any of `inputs`.
  void check_output(const char* role, const Tensor& out,
                    std::initializer_list<Tensor> inputs) const;

  // out = activation(x weights^T + bias) + add, with one Matmul for each band.
  Tensor linear(const Tensor& x, const PackedMatrix& weights, const Epilogue& epilogue);
  Tensor matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue);

 private:
  Tensor copied(const Tensor& tensor, DType type);

  Recording& recording_;
  const char* name_;
};

// Throws unless the bands make up the matrix.
void check_bands(const char* operation, const PackedMatrix& matrix);

}  // namespace harken::kernels
