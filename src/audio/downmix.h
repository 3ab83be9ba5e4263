#pragma once

#include <vector>

#include "audio/decoder.h"
#include "audio/resampler.h"
#include "audio/speech_detector.h"

namespace harken {

// Mixes channels into one without losing speech. A plain average cancels a channel that was wired
// backwards, and buries a voice under channels of music or noise. So, block by block, a channel
// that opposes the voice is inverted, and a loud one with no speech in it is left out.
class Downmix {
 public:
  // Holds `block` back until there is enough to judge by, its format changes, or an empty one
  // marks the end. Gives what was held as one channel, at its own rate; often that is nothing.
  DecodedBlock push(const DecodedBlock& block);

 private:
  void choose_weights(const Channels& channels);
  DecodedBlock mix_held();

  DecodedBlock held_;
  std::vector<SpeechDetector> detectors_;
  std::vector<float> weights_;
};

}  // namespace harken
