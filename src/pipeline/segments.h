// From a window's tokens to segments on the recording's clock.
#pragma once

#include <vector>

#include "decode/recogniser.h"
#include "harken/transcript.h"
#include "transcribe/activity.h"
#include "transcribe/window.h"
#include "transcribe/words.h"

namespace harken {

// Text between two timestamps, as a range of the result's tokens that includes them.
struct Phrase {
  size_t first = 0;
  size_t end = 0;
  Span span;            // Inside the window, as the model said.
  bool closed = false;  // A timestamp ends it. Otherwise it runs to the window's end.
};

std::vector<Phrase> split_phrases(const SpecialTokens& special, const std::vector<int>& tokens,
                                  double window_seconds);

class SegmentMaker {
 public:
  // Borrows all four.
  SegmentMaker(const Tokenizer& tokenizer, const Window& window, const Activity& activity,
               const WindowResult& result);

  // The phrase trimmed to its speech. If the result was aligned, it has words, and is split at
  // long pauses. Gives nothing for a phrase with no letters.
  [[nodiscard]] std::vector<Segment> make(const Phrase& phrase) const;

 private:
  [[nodiscard]] Segment blank_segment() const;
  [[nodiscard]] std::vector<Span> time_words(const std::vector<TokenWord>& words,
                                             size_t first_row) const;

  const Tokenizer& tokenizer_;
  const Window& window_;
  const Activity& activity_;
  const WindowResult& result_;
  std::vector<double> row_starts_;
};

}  // namespace harken
