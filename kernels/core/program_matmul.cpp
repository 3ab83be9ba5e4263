// Program's products.
#include <algorithm>

#include "core/layout.h"
#include "core/quantise.h"
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

// A product that has its output and epilogue, but no operands yet.
Matmul with_epilogue(Recorder& recorder, const Epilogue& epilogue, const Shape& shape) {
  Matmul product{.gelu = epilogue.gelu};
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

}  // namespace

Tensor Recorder::matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue) {
  check_view(name_, "a", a);
  check_view(name_, "b", b);
  if (a.rank < 1 || b.rank < 2 || a.columns() != b.rows()) {
    refuse(name_, "a, {}, cannot be multiplied by b, {}", describe(a), describe(b));
  }
  const auto outer = [&](int axis) { return a.shape[axis] == 1 ? b.shape[axis] : a.shape[axis]; };
  const auto sized = [&](int64_t rows, int64_t columns) {
    const Shape all{outer(0), outer(1), rows, columns};
    return Shape(all.end() - std::max(a.rank, b.rank), all.end());
  };
  Matmul product = with_epilogue(*this, epilogue, sized(a.rows(), b.columns()));
  product.a = broadcast("a", a, sized(a.rows(), a.columns()));
  product.b = broadcast("b", b, sized(b.rows(), b.columns()));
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

Tensor Program::linear(const Tensor& x, const PackedMatrix& weights, const Epilogue& epilogue) {
  return Recorder(*recording_, "linear").linear(x, weights, epilogue);
}

void Program::pack(const Tensor& from, const PackedMatrix& to) {
  Recorder recorder(*recording_, "pack");
  check_bands(recorder.name(), to);
  require(to.format < WeightFormat::int8, recorder.name(),
          "a program cannot make {}; Device::pack quantises", name_of(to.format));
  const Tensor source = recorder.floats("from", from);
  recorder.check_shape("from", source, {to.rows, to.columns});
  int64_t first = 0;
  for (const auto& band : to.bands) {
    const int64_t rows = band->format().rows;
    recorder.append(
        Pack{.from = source.reshaped({to.rows, to.columns}).slice(0, first, rows), .to = band});
    first += rows;
  }
}

}  // namespace harken::kernels
