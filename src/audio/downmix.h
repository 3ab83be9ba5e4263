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
  // Gives one channel, at the audio's own rate. Where channels differ it may give nothing, and hold
  // `block` back until there is enough to judge by, the format changes, or an empty one ends it.
  DecodedBlock push(const DecodedBlock& block);

 private:
  // False, with nothing chosen, if `may_decline` and it would take the speech detector to choose.
  bool choose_weights(const DecodedBlock& block, bool may_decline);
  DecodedBlock mix(const DecodedBlock& block);
  DecodedBlock mix_held();

  DecodedBlock held_;
  std::vector<SpeechDetector> detectors_;
  std::vector<float> weights_;
  std::vector<float> last_weights_;  // Of the last block that was mixed.
};

}  // namespace harken
