// Eager calls. Each records, compiles and runs a program of one operation, and waits for it.
// That is simple and costs a compilation each time; put work that repeats in a Program.
#pragma once

#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "harken/kernels/device.h"

namespace harken::kernels {

enum class Side { left, right };

// A matrix, or a batch of them, that Ops::pack prepared as one side of a product.
struct PackedOperand {
  Side side = Side::right;
  Shape shape;                         // Of the tensor that it stands for.
  std::vector<PackedMatrix> matrices;  // A right side's are transposed.
  Tensor row_numbers;                  // A left side's 0, 1, 2 and so on.
};

using Factor = std::variant<Tensor, PackedOperand>;

// Program::matmul, where either factor or both may be packed.
Tensor matmul(Program& program, const Factor& a, const Factor& b, const Epilogue& epilogue = {});

// Use it from one thread at a time. Results are new tensors on the device, unless `out` is given.
class Ops {
 public:
  explicit Ops(Device device = Device());
  [[nodiscard]] const Device& device() const { return device_; }

  // `values` are in row-major order, and are rounded where `type` is f16.
  Tensor upload(std::span<const float> values, const Shape& shape, DType type = DType::f32);
  // An f32 or f16 tensor of any strides, in row-major order.
  std::vector<float> download(const Tensor& tensor);

  // Packs [.., rows, columns], of any strides, as one side of later products. f32 and f16 are
  // reordered on the device; int8 and int4 pass through the host, where `convert` quantises them.
  PackedOperand pack(const Tensor& tensor, Side side, WeightFormat format);

  // These are Program's methods of the same names. Either factor is a Tensor or a PackedOperand.
  Tensor matmul(const Factor& a, const Factor& b, const Epilogue& epilogue = {});
  Tensor linear(const Tensor& x, const PackedMatrix& weights, const Epilogue& epilogue = {});
  void add_repeat(const Tensor& x, const Tensor& pattern, const AddRepeatOptions& options = {});
  void fma_repeat(const Tensor& x, const Tensor& mul, const Tensor& add);
  Tensor layer_norm(const Tensor& x, const Norm& norm);
  Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v);

  // Runs whatever `record` appends to a program. The tensor that it returns, if any, is kept.
  Tensor run(const std::function<Tensor(Program&)>& record);

 private:
  Device device_;
  Queue queue_;
};

}  // namespace harken::kernels
