#pragma once

#include <vector>

#include "audio/resampler.h"
#include "audio/speech_detector.h"

namespace harken {

// Mixes channels into one without losing speech. A plain average cancels a channel that was wired
// backwards, and buries a voice under channels of music or noise. So, block by block, a channel
// that opposes the voice is inverted, and a loud one with no speech in it is left out.
class Downmix {
 public:
  std::vector<float> mix(const Channels& channels);

 private:
  void choose_weights(const Channels& channels);

  std::vector<SpeechDetector> detectors_;
  std::vector<float> weights_;
};

}  // namespace harken
