#pragma once

#include <span>
#include <vector>

#include "audio/silero.h"

namespace harken {

// Silero VAD behind a gain control, since by itself it misses quiet speech.
class SpeechDetector {
 public:
  // As SileroVad::run.
  std::vector<float> run(std::span<const float> samples);

 private:
  SileroVad network_;
  float envelope_ = 0;
};

}  // namespace harken
