// Voice activity detection (VAD), whichever model does it.
#pragma once

#include <memory>
#include <span>
#include <vector>

namespace harken::audio {

inline constexpr size_t frame_samples = 512;

class SpeechDetector {
 public:
  virtual ~SpeechDetector() = default;
  // The probability of speech in each frame of the next samples. A partial frame is filled with
  // silence, so only the last call has one.
  virtual std::vector<float> run(std::span<const float> samples) = 0;
};

using MakeDetector = std::unique_ptr<SpeechDetector> (*)();

}  // namespace harken::audio
