// 3D-Speaker's CAM++: a small residual network over time and frequency, three densely connected
// blocks of gated convolutions over time, and a projection of their mean and deviation.
#pragma once

#include <array>

#include "models/speakers/filter_bank.h"
#include "runtime/voices.h"

namespace harken::speakers {

class Embedder {
 public:
  explicit Embedder(const Loader& loader);

  [[nodiscard]] kernels::DType activation() const { return activation_; }
  // [clips, samples] gives f32 [clips, embedding::values], in `out`.
  void embed(kernels::Program& p, const kernels::Tensor& samples, const kernels::Tensor& out) const;

 private:
  struct Residual {
    Linear first, second;
    Linear shortcut;  // Of a block that halves the frequencies.
  };
  struct Gated {
    kernels::Affine norm;
    Linear narrow, local, squeeze, gate;
  };
  struct Block {
    std::vector<Gated> layers;
    kernels::Affine norm;
    Linear transit;
  };

  kernels::Tensor head(kernels::Program& p, const kernels::Tensor& features) const;

  kernels::DType activation_;
  FilterBank filter_bank_;
  Linear opening_;
  std::array<Residual, 4> residuals_;
  Linear closing_;
  Linear halving_;
  std::array<Block, 3> blocks_;
  Linear projection_;
};

}  // namespace harken::speakers
