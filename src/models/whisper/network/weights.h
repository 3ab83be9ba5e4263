#pragma once

#include <cstddef>
#include <vector>

#include "harken/kernels/device.h"
#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

inline constexpr int audio_frames = 1500;
inline constexpr int text_positions = 448;

struct Linear {
  kernels::PackedMatrix weight;
  kernels::Tensor bias;
};

struct SelfAttentionWeights {
  kernels::Norm norm;
  Linear qkv;  // The three projections, one below the other.
  Linear out;
};

struct CrossAttentionWeights {
  kernels::Norm norm;
  Linear query;
  kernels::MemoryLayer memory;
  Linear out;
};

struct MlpWeights {
  kernels::Norm norm;
  Linear up;
  Linear down;
};

struct EncoderLayer {
  SelfAttentionWeights attention;
  MlpWeights mlp;
};

struct DecoderLayer {
  SelfAttentionWeights attention;
  CrossAttentionWeights cross;
  MlpWeights mlp;
};

// A whole model on one device.
struct NetworkWeights {
  ModelConfig config;
  kernels::DType activation = kernels::DType::f32;
  kernels::DType encoder_stream = kernels::DType::f32;
  kernels::DType cache = kernels::DType::f16;
  bool rounded_memory = false;  // As MemorySpec::rounded.

  kernels::Spectrum spectrum;
  Linear convolution1;
  Linear convolution2;
  kernels::Tensor audio_positions;
  std::vector<EncoderLayer> encoder;
  kernels::Norm encoder_norm;

  kernels::PackedMatrix embedding;  // Also the output layer.
  kernels::Tensor token_positions;
  std::vector<DecoderLayer> decoder;
  kernels::Norm decoder_norm;
};

// Converts, packs and uploads on several threads. `rounding` is for the encoder's layers.
NetworkWeights load_weights(const Checkpoint& checkpoint, const kernels::Device& device,
                            kernels::WeightFormat format,
                            kernels::Rounding rounding = kernels::Rounding::none);

// About what load_weights will allocate.
size_t estimate_weight_bytes(const ModelConfig& config, kernels::WeightFormat format);

}  // namespace harken::whisper
