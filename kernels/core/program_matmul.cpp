// Program's products.
#include <algorithm>

#include "core/layout.h"
#include "core/recording.h"
#include "core/require.h"
#include "harken/kernels/ops.h"

namespace harken::kernels {
namespace {

// A product that has its output and epilogue, but no operands yet.
Matmul with_epilogue(Recorder& recorder, const Epilogue& epilogue, const Shape& shape) {
  Matmul product{.activation = epilogue.gelu ? Activation::gelu : epilogue.activation};
  if (epilogue.bias) product.bias = recorder.broadcast("bias", epilogue.bias, shape);
  if (epilogue.add) product.add = recorder.broadcast("add", epilogue.add, shape);
  const DType type =
      epilogue.type.value_or(epilogue.add ? epilogue.add.type : recorder.activation());
  product.out = recorder.floats("out", epilogue.out ? epilogue.out : recorder.scratch(type, shape));
  recorder.check_shape("out", product.out, shape);
  if (same_view(product.add, product.out)) {
    product.add = product.out;
  } else {
    recorder.check_output("out", product.out, {product.add});
  }
  return product;
}

// Folds the outer axes into the rows, for as long as every tensor's strides allow.
void merge_outer_axes(Matmul& product) {
  const std::array tensors{&product.a, &product.bias, &product.add, &product.out};
  const auto shape = product.out.shape;
  for (const Shape& outer :
       {Shape{shape[0] * shape[1] * shape[2]}, Shape{shape[0], shape[1] * shape[2]}}) {
    const auto merged = [&](const Tensor* tensor) {
      Shape sizes = outer;
      sizes.push_back(tensor->columns());
      return *tensor ? try_reshape(*tensor, sizes) : *tensor;
    };
    if (std::all_of(tensors.begin(), tensors.end(),
                    [&](const Tensor* tensor) { return merged(tensor).has_value(); })) {
      for (Tensor* tensor : tensors) *tensor = *merged(tensor);
      return;
    }
  }
}

Shape with_matrix(Shape shape, int64_t rows, int64_t columns) {
  shape[shape.size() - 2] = rows;
  shape.back() = columns;
  return shape;
}

// The size of an axis counted from the end, or 1 where there is no such axis.
int64_t from_end(const Shape& shape, size_t count) {
  return count <= shape.size() ? shape[shape.size() - count] : 1;
}

Shape product_shape(const char* operation, const Shape& a, const Shape& b) {
  bool fits = !a.empty() && b.size() >= 2 && a.back() == from_end(b, 2);
  Shape shape{from_end(a, 2), from_end(b, 1)};
  for (size_t count = 3; count <= std::max(a.size(), b.size()); ++count) {
    const int64_t left = from_end(a, count);
    const int64_t right = from_end(b, count);
    fits = fits && (left == right || left == 1 || right == 1);
    shape.insert(shape.begin(), left == 1 ? right : left);
  }
  if (!fits) refuse(operation, "a, {}, cannot be multiplied by b, {}", describe(a), describe(b));
  return shape;
}

Shape checked_shape(const Recorder& recorder, const Factor& factor, Side side) {
  const char* role = side == Side::left ? "a" : "b";
  if (const auto* tensor = std::get_if<Tensor>(&factor))
    return recorder.floats(role, *tensor).sizes();
  const auto& packed = std::get<PackedOperand>(factor);
  require(packed.side == side, recorder.name(), "{} was packed for the other side", role);
  require(std::ssize(packed.matrices) == from_end(packed.shape, 4) * from_end(packed.shape, 3),
          recorder.name(), "{} did not come from Ops::pack", role);
  return packed.shape;
}

// One matrix of a batch, whose outer axes of size 1 broadcast. An absent tensor stays absent.
Tensor member(Tensor tensor, int64_t outer, int64_t inner) {
  if (!tensor) return tensor;
  tensor.rank = 4;
  return tensor.select(0, outer % tensor.shape[0]).select(0, inner % tensor.shape[1]);
}

const PackedMatrix& member(const PackedOperand& packed, int64_t outer, int64_t inner) {
  const int64_t count = from_end(packed.shape, 3);
  return packed.matrices[(outer % from_end(packed.shape, 4) * count) + (inner % count)];
}

// One `linear` for each matrix of the result. A packed left side gives the transposed result; where
// both sides are packed, the left is decoded into scratch first.
Tensor multiply_packed(Program& program, Recorder& recorder, const Factor& a, const Factor& b,
                       const Epilogue& epilogue) {
  const Shape shape = product_shape(recorder.name(), checked_shape(recorder, a, Side::left),
                                    checked_shape(recorder, b, Side::right));
  const auto* left = std::get_if<PackedOperand>(&a);
  const auto* right = std::get_if<PackedOperand>(&b);
  const Tensor plain = left == nullptr    ? std::get<Tensor>(a)
                       : right == nullptr ? std::get<Tensor>(b)
                                          : Tensor{};
  const Matmul whole = with_epilogue(recorder, epilogue, shape);
  recorder.check_output("out", whole.out, {plain, whole.bias});
  if (left == nullptr && right->matrices.size() == 1) {
    recorder.linear(
        plain.reshaped(with_matrix(shape, plain.rows(), plain.columns())), right->matrices[0],
        {.bias = whole.bias, .add = whole.add, .out = whole.out, .activation = whole.activation});
    return whole.out;
  }
  for (int64_t i = 0; i < whole.out.shape[0] * whole.out.shape[1]; ++i) {
    const int64_t outer = i / whole.out.shape[1];
    const int64_t inner = i % whole.out.shape[1];
    const auto part = [&](const Tensor& tensor) {
      const Tensor matrix = member(tensor, outer, inner);
      return matrix && right == nullptr ? matrix.transposed() : matrix;
    };
    const Tensor x =
        plain ? part(plain) : program.gather(member(*left, outer, inner), left->row_numbers);
    recorder.linear(x, member(right != nullptr ? *right : *left, outer, inner),
                    {.bias = part(whole.bias),
                     .add = part(whole.add),
                     .out = part(whole.out),
                     .activation = whole.activation});
  }
  return whole.out;
}

}  // namespace

Tensor Recorder::matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue) {
  check_view(name_, "a", a);
  check_view(name_, "b", b);
  const Shape shape = product_shape(name_, a.sizes(), b.sizes());
  Matmul product = with_epilogue(*this, epilogue, shape);
  product.a = broadcast("a", a, with_matrix(shape, a.rows(), a.columns()));
  product.b = broadcast("b", b, with_matrix(shape, b.rows(), b.columns()));
  check_output("out", product.out, {a, b, product.bias});
  append(product);
  return product.out;
}

Tensor Recorder::linear(const Tensor& x, const PackedMatrix& weights, const Epilogue& epilogue) {
  check_bands(name_, weights);
  check_view(name_, "x", x);
  if (x.rank < 1 || x.columns() != weights.columns) {
    refuse(name_, "x, {}, does not have the weights' {} columns", describe(x), weights.columns);
  }
  if (weights.columns == 0) return matmul(x, scratch(x.type, {0, weights.rows}), epilogue);

  Shape shape = x.sizes();
  shape.back() = weights.rows;
  Matmul whole = with_epilogue(*this, epilogue, shape);
  whole.a = floats("x", x);
  check_output("out", whole.out, {x, whole.bias});
  Tensor result = whole.out;
  merge_outer_axes(whole);

  int64_t first = 0;
  for (const auto& band : weights.bands) {
    Matmul part = whole;
    part.weights = band;
    for (Tensor* tensor : {&part.bias, &part.add, &part.out}) {
      if (*tensor) *tensor = tensor->slice(-1, first, band->format().rows);
    }
    first += band->format().rows;
    append(std::move(part));
  }
  return result;
}

Tensor Program::matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue) {
  return Recorder(*recording_, "matmul").matmul(a, b, epilogue);
}

Tensor matmul(Program& program, const Factor& a, const Factor& b, const Epilogue& epilogue) {
  Recorder recorder(program.recording(), "matmul");
  if (std::holds_alternative<Tensor>(a) && std::holds_alternative<Tensor>(b)) {
    return recorder.matmul(std::get<Tensor>(a), std::get<Tensor>(b), epilogue);
  }
  return multiply_packed(program, recorder, a, b, epilogue);
}

Tensor Program::linear(const Tensor& x, const PackedMatrix& weights, const Epilogue& epilogue) {
  return Recorder(*recording_, "linear").linear(x, weights, epilogue);
}

}  // namespace harken::kernels
