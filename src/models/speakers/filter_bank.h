// Kaldi's filter bank: 80 bins, 25 ms every 10 ms, with the mean over time removed.
#pragma once

#include "models/speakers/layers.h"

namespace harken::speakers {

class FilterBank {
 public:
  static constexpr int bins = 80;

  explicit FilterBank(const Loader& loader);

  // [clips, samples] gives [clips, frames, bins], in the activation type.
  kernels::Tensor operator()(kernels::Program& p, const kernels::Tensor& samples) const;

 private:
  Linear spectrum_;
  Linear filters_;
  kernels::Tensor minus_one_;
};

}  // namespace harken::speakers
