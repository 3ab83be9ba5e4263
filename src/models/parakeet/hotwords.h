// Boosting: a hypothesis gains for each letter of a hotword that it spells, and gives that back if
// it leaves the word unfinished. Matching is on letters without case, so every way of cutting a
// word into tokens counts.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/heard.h"

namespace harken::parakeet {

class Hotwords {
 public:
  // Each phrase between commas counts, and so does each of its longer words.
  explicit Hotwords(std::string_view typed);

  struct Match {
    std::u32string open;  // The end of the text, from a space on, if it starts some hotword.
    float earned = 0;     // By those that are finished.
    size_t paid = 0;      // How much of `open` they cover.
    float bonus = 0;      // All told.
  };

  [[nodiscard]] bool empty() const { return phrases_.empty(); }
  [[nodiscard]] Match after(Match match, std::string_view piece) const;
  // Gives the hotwords among these tokens the capitals that they were typed with. A short one, or
  // a word from a phrase, may well be an ordinary word, and gets them only if the model was unsure.
  void respell(std::span<runtime::Token> tokens) const;

 private:
  struct Phrase {
    std::u32string folded, typed;  // Both start with a space.
    bool whole = false;            // It is not just a word from a phrase.
  };

  // The first that starts with this text, or null.
  [[nodiscard]] const Phrase* starting(std::u32string_view text) const;
  [[nodiscard]] const Phrase* equal(std::u32string_view text) const;

  std::vector<Phrase> phrases_;  // Sorted.
  float weight_ = 1;
};

}  // namespace harken::parakeet
