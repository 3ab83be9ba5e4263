// Silero VAD: for each frame of 512 samples, after 64 of context, four short spectra pass through
// four convolutions and an LSTM cell to give the probability of speech.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "audio/speech_detector.h"

namespace harken::silero {

using audio::frame_samples;

class SileroVad {
 public:
  // One probability a frame. A partial frame is filled with silence, so only the last call has one.
  std::vector<float> run(std::span<const float> samples);

  static constexpr size_t context_samples = 64;
  static constexpr size_t width = 128;

  struct State {
    std::array<float, context_samples> context{};
    std::array<float, width> hidden{};
    std::array<float, width> cell{};
  };

 private:
  State state_;
};

}  // namespace harken::silero
