// The Fast Conformer encoder, and the predictor and joint of a token-and-duration transducer.
#pragma once

#include "harken/audio_input.h"
#include "models/parakeet/weights.h"

namespace harken::parakeet {

inline constexpr int hop_samples = 160;
inline constexpr int taper_samples = 400;
inline constexpr int subsampling = 8;
inline constexpr int frame_samples = subsampling * hop_samples;  // Of the encoder's output.
inline constexpr double frame_seconds = static_cast<double>(frame_samples) / sample_rate;
// The network takes longer windows, but attention then costs more than they gain.
inline constexpr int window_seconds = 30;
inline constexpr int most_frames = window_seconds * sample_rate / frame_samples;

constexpr int frames_of(size_t samples) {
  return static_cast<int>(((samples / hop_samples) + subsampling - 1) / subsampling);
}

// Windows lie end to end. These are their bounds, as the kernel library takes them, among the rows
// of the mel spectrum and then after each of the three halvings.
using Bounds = std::array<kernels::Tensor, 4>;

// From the standardised log-mel spectrum [8 * frames, bins] to the states [frames, width].
// `positions` has each block's projected relative positions.
kernels::Tensor encode(kernels::Program& p, const Weights& w, const kernels::Tensor& mel,
                       const Bounds& bounds, std::span<const kernels::Tensor> positions);

// A predictor's state is one row: each layer's hidden and cell values, and then its projection.
inline int state_width(const Config& config) {
  return ((2 * config.predictor_layers) + 1) * config.predictor_width;
}

// Feeds a token to each row of `states`, in place.
void predict(kernels::Program& p, const Weights& w, const kernels::Tensor& tokens,
             const kernels::Tensor& states);

// Writes the logits of tokens and then durations, for each row of `audio` with the row of `texts`
// that `indices` names.
void join(kernels::Program& p, const Weights& w, const kernels::Tensor& audio,
          const kernels::Tensor& texts, const kernels::Tensor& indices,
          const kernels::Tensor& logits);

}  // namespace harken::parakeet
