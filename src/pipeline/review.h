// Holds what the decoder wrote against what the detector heard.
#pragma once

#include <span>
#include <vector>

#include "pipeline/segments.h"

namespace harken::pipeline {

struct Review {
  std::vector<runtime::Phrase> phrases;  // Those to keep.
  std::vector<FrameRange> missed;        // Speech that has no text, to decode again.
};

struct ReviewOptions {
  bool detector = true;     // The window's frames say where speech is.
  bool last_chance = true;  // Nothing will be decoded again, so all plausible text is kept.
  std::span<const int> prompt;
  double pace = 0;  // Of the speech around the window, where that is known.
};

// In tokens for each second of speech, or zero if there is too little to tell.
double pace_of(const Window& window, std::span<const runtime::Phrase> phrases);

Review review(const Window& window, const runtime::Heard& heard, const ReviewOptions& options);

}  // namespace harken::pipeline
