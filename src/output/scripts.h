// Where words end, from ICU in the scripts that have no spaces.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "output/text.h"

struct UBreakIterator;

namespace harken::output {

bool is_unspaced_script(char32_t code);  // Chinese, Japanese, Thai and their neighbours.
// Hiragana spells the endings and particles that belong with the word before them.
bool is_hiragana(char32_t code);

// What lies between two characters, from the worst place to end a line to the best.
enum class Seam { none, syllable, compound, word };

class SeamFinder {
 public:
  // The seam before each character. They follow one another in one text.
  std::vector<Seam> find(std::span<const Character> characters);

 private:
  struct Close {
    void operator()(UBreakIterator* iterator) const;
  };

  // Opened for the first text that needs them.
  std::unique_ptr<UBreakIterator, Close> words_;
  std::unique_ptr<UBreakIterator, Close> lines_;
};

}  // namespace harken::output
