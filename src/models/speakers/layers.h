// What both networks are made of, and how stored tensors become that.
#pragma once

#include <functional>

#include "checkpoint/tensors.h"
#include "harken/kernels/device.h"

namespace harken::speakers {

struct Linear {
  kernels::PackedMatrix weights;
  kernels::Tensor bias;

  kernels::Tensor operator()(kernels::Program& p, const kernels::Tensor& x,
                             kernels::Epilogue epilogue = {}) const {
    epilogue.bias = bias;
    return p.linear(x, weights, epilogue);
  }
};

// A layer in host memory, while it is rearranged. It starts as zeros.
struct HostLinear {
  HostLinear(int its_rows, int its_columns)
      : rows(its_rows), columns(its_columns), weights(size_t{1} * rows * columns), bias(rows) {}

  float& at(int row, int column) { return weights[(row * columns) + column]; }

  int rows;
  int columns;
  std::vector<float> weights;
  std::vector<float> bias;
};

// Reads one network's tensors, and puts layers on a device.
class Loader {
 public:
  Loader(const checkpoint::Tensors& tensors, kernels::Device device, kernels::WeightFormat format)
      : tensors_(tensors), device_(std::move(device)), format_(format) {}

  // Throws ErrorCode::bad_model for a value that is not finite.
  [[nodiscard]] std::vector<float> read(const std::string& name, int count) const;
  [[nodiscard]] kernels::Tensor upload(const std::vector<float>& values) const;
  [[nodiscard]] Linear pack(const HostLinear& layer,
                            kernels::WeightFormat narrowest = kernels::WeightFormat::int8) const;
  [[nodiscard]] kernels::DType activation() const;

 private:
  const checkpoint::Tensors& tensors_;
  kernels::Device device_;
  kernels::WeightFormat format_;
};

// A view of x [clips, length] whose row t is the `width` values from t * step on. Rows overlap, so
// a product with it is a convolution.
kernels::Tensor sliding(kernels::Tensor x, int64_t rows, int64_t width, int64_t step);

}  // namespace harken::speakers
