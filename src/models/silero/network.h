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
  std::vector<float> run(std::span<const float> samples) { return recur(gates(frame(samples))); }

  // The three stages of `run`. The first and the last take a recording's parts in order, and may
  // run at the same time. The second is most of the work, and keeps no state.
  // The samples after the context, in whole frames, each times its gain if there are any.
  std::vector<float> frame(std::span<const float> samples, std::span<const float> gains = {});
  static std::vector<float> gates(std::span<const float> framed);  // [frames][4 * width]
  std::vector<float> recur(std::span<const float> gates);

  static constexpr size_t context_samples = 64;
  static constexpr size_t width = 128;
  static constexpr size_t batch = 32;  // Frames whose gates are found together.

  struct State {
    std::array<float, width> hidden{};
    std::array<float, width> cell{};
  };

 private:
  std::array<float, context_samples> context_{};
  State state_;
};

}  // namespace harken::silero
