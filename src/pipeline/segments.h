// From a window's phrases to segments on the recording's clock.
#pragma once

#include <vector>

#include "harken/transcript.h"
#include "pipeline/activity.h"
#include "pipeline/window.h"
#include "pipeline/words.h"
#include "runtime/recogniser.h"

namespace harken::pipeline {

class SegmentMaker {
 public:
  // Borrows all four.
  SegmentMaker(const runtime::Traits& traits, const Window& window, const Activity& activity,
               const runtime::Heard& heard)
      : traits_(traits), window_(window), activity_(activity), heard_(heard) {}

  // The phrase trimmed to its speech. If it was aligned, it has words, and is split at
  // long pauses. Gives nothing for a phrase with no letters.
  [[nodiscard]] std::vector<Segment> make(const runtime::Phrase& phrase) const;

 private:
  [[nodiscard]] Segment blank_segment() const;
  [[nodiscard]] std::vector<Span> time_words(const std::vector<TokenWord>& words,
                                             std::span<const runtime::Token> tokens) const;

  const runtime::Traits& traits_;
  const Window& window_;
  const Activity& activity_;
  const runtime::Heard& heard_;
};

}  // namespace harken::pipeline
