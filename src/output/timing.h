// When each character of a segment's text is spoken.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harken/transcript.h"
#include "output/text.h"

namespace harken::output {

// A recogniser's segment runs from its first word to its last. One that does not has been moved.
bool was_moved(const Segment& segment);

struct Timed {
  Character character;
  double start = 0;
  double end = 0;
};

// The characters of a segment's words, which share each word's time evenly. Words that lie outside
// their segment are shifted and scaled into it.
class WordReader {
 public:
  explicit WordReader(const Segment& segment);
  std::optional<Timed> next();

 private:
  std::span<const Word> words_;  // Those not yet begun.
  CharacterReader word_;
  double offset_ = 0;  // A word's time t becomes offset + scale * t.
  double scale_ = 1;
  double time_ = 0;
  double step_ = 0;
};

// The characters of a segment's text. They take their times from the words that spell them, and the
// rest are interpolated. Memory does not grow with the text: first comes the stretch in which text
// and words agree, then what remains, matched by a table if that is small and otherwise evenly.
class TimedReader {
 public:
  explicit TimedReader(const Segment& segment);
  std::optional<Timed> next();

 private:
  CharacterReader text_;
  WordReader words_;
  size_t agreeing_ = 0;         // Characters left in the first stretch.
  std::vector<Timed> matched_;  // The rest, last first; or empty, and it goes by these two:
  double time_ = 0;
  double step_ = 0;
};

}  // namespace harken::output
