#pragma once

#include <deque>
#include <vector>

#include "audio/block.h"

namespace harken::pipeline {

// Silences each channel while all that it carries is another speaker, leaking in from a louder
// channel. How much leaks is learnt as the recording goes, so that a quiet speaker who talks over a
// loud one is kept.
class BleedFilter {
 public:
  void apply(audio::Channels& channels);

 private:
  // Recent ratios of one channel's level to that of the loudest other, while that one is louder.
  std::vector<std::deque<float>> ratios_;
};

}  // namespace harken::pipeline
