// Voice activity detection (VAD), whichever model does it.
#pragma once

#include <future>
#include <memory>
#include <span>
#include <vector>

#include "base/crew.h"

namespace harken::audio {

inline constexpr size_t frame_samples = 512;

class SpeechDetector {
 public:
  virtual ~SpeechDetector() = default;
  // The probability of speech in each frame of the next samples. A partial frame is filled with
  // silence, so only the last call has one.
  virtual std::vector<float> run(std::span<const float> samples) = 0;
  // The same, with the help of other threads. The next call need not wait for the answer, but `run`
  // must. The crew is to be destroyed before the detector.
  virtual std::future<std::vector<float>> start(std::span<const float> samples, base::Crew& crew,
                                                int /*helpers*/) {
    return crew.start(0, [&] { return run(samples); });
  }
};

using MakeDetector = std::unique_ptr<SpeechDetector> (*)();

}  // namespace harken::audio
