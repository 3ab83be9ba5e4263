// pyannote's segmentation 3.0: learnt band-pass filters, two convolutions, four bidirectional LSTM
// layers and three linear ones.
#pragma once

#include <array>

#include "models/speakers/layers.h"
#include "runtime/voices.h"

namespace harken::speakers {

class Segmenter {
 public:
  static constexpr int features = 64;  // The network's 60, and zeros.
  static constexpr int scores = 8;     // Its classes, and a zero.
  // A window with zeros after it, which the last group of filters reaches into.
  static constexpr int padded_samples = runtime::segmentation::samples + 64;

  explicit Segmenter(const Loader& loader);

  [[nodiscard]] kernels::DType activation() const { return activation_; }
  // The first step, on the host. `out` has the same length.
  void normalise(std::span<const float> samples, std::span<float> out) const;
  // [windows, padded_samples] gives [windows, frames, features].
  kernels::Tensor filter(kernels::Program& p, const kernels::Tensor& samples) const;
  // Those give the logits of the classes, in `out`: f32 [windows, frames, scores].
  void classify(kernels::Program& p, kernels::Tensor x, const kernels::Tensor& out) const;

 private:
  struct Lstm {
    Linear input;  // The gates of both directions.
    std::array<Linear, 2> recurrent;
  };

  kernels::Tensor sweep(kernels::Program& p, const Lstm& layer, const kernels::Tensor& x) const;

  kernels::DType activation_;
  float gain_, shift_;
  kernels::Tensor zero_;
  std::array<Linear, 3> convolutions_;
  std::array<kernels::Tensor, 3> norms_;
  std::array<Lstm, 4> lstm_;
  std::array<Linear, 3> head_;
};

}  // namespace harken::speakers
