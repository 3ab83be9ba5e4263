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

// A second opinion on a brief sound. The network takes the onset of many a note or hum for a voice,
// but not once it has heard the same sound a few times; speech it goes on hearing.
float speech_when_repeated(std::span<const float> samples);

}  // namespace harken
