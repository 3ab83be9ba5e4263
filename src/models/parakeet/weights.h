// The network's weights on a device.
#pragma once

#include "harken/kernels/device.h"
#include "models/parakeet/checkpoint.h"

namespace harken::parakeet {

// The first convolution has one input channel, so it is a product with patches: nine samples,
// a one for the bias, and zeros.
inline constexpr int patch_width = 16;

struct Linear {
  kernels::PackedMatrix weights;
  kernels::Tensor bias;  // May be absent.
};

struct FeedForward {
  kernels::Norm norm;
  Linear up, down;  // `down` is halved.
};

struct Block {
  FeedForward before, after;
  kernels::Norm attention_norm;
  Linear qkv, attended;
  kernels::PackedMatrix position;
  kernels::Tensor attention_biases;
  kernels::Norm convolution_norm;
  Linear gated, convolved;
  kernels::Tensor taps;  // With the batch norm folded in.
  kernels::Norm norm;
};

struct Halving {
  kernels::Tensor taps;
  Linear pointwise;
};

struct LstmLayer {
  Linear input;
  kernels::PackedMatrix recurrent;
};

struct Weights {
  Config config;
  kernels::DType activation = kernels::DType::f32;
  kernels::DType table = kernels::DType::f32;  // Of the projected positions.
  kernels::Spectrum spectrum;
  kernels::Tensor patch_taps;  // Each tap picks one sample of a patch.

  kernels::Tensor first_convolution;  // [patch_width, channels]
  std::array<Halving, 2> halvings;
  Linear flatten;
  std::vector<Block> blocks;
  Linear project_audio;  // With the bias of `project_text` as well.

  kernels::PackedMatrix embedding;
  std::vector<LstmLayer> lstm;
  kernels::PackedMatrix project_text;
  Linear joint;
};

Weights load_weights(const Checkpoint& checkpoint, const kernels::Device& device,
                     kernels::WeightFormat format,
                     kernels::Rounding rounding = kernels::Rounding::none);
size_t weight_bytes(const Config& config, kernels::WeightFormat format);

}  // namespace harken::parakeet
