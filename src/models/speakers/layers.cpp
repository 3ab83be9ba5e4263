#include "models/speakers/layers.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/bad_model.h"

namespace harken::speakers {

using kernels::DType;
using kernels::Tensor;
using kernels::WeightFormat;

std::vector<float> Loader::read(const std::string& name, int count) const {
  std::vector<float> values = tensors_.floats(name, count);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    checkpoint::bad_model("a speaker network is damaged: tensor {} is not all numbers", name);
  return values;
}

Tensor Loader::upload(const std::vector<float>& values) const {
  return device_.upload(DType::f32, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

Linear Loader::pack(const HostLinear& layer, WeightFormat narrowest) const {
  const kernels::HostMatrix matrix{.rows = layer.rows,
                                   .columns = layer.columns,
                                   .data = std::as_bytes(std::span(layer.weights))};
  const bool biased = std::ranges::any_of(layer.bias, [](float value) { return value != 0; });
  return {device_.pack(matrix, std::min(format_, narrowest)),
          biased ? upload(layer.bias) : Tensor{}};
}

DType Loader::activation() const {
  return format_ == WeightFormat::f32 ? DType::f32 : device_.info().activation;
}

Tensor sliding(Tensor x, int64_t rows, int64_t width, int64_t step) {
  x.rank = 3;
  x.strides = {0, x.strides[2], step, 1};
  x.shape = {1, x.rows(), rows, width};
  return x;
}

}  // namespace harken::speakers
