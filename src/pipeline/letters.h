// Text as it is compared with other text: its letters and digits, without case, accents, spaces or
// punctuation. Letters rather than words, so that "every one" meets "everyone", a misheard name
// still finds its place, and scripts without spaces need no dictionary.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace harken::pipeline {

enum class Boundary : uint8_t { none, word, sentence };

struct Letters {
  std::u32string codes;
  std::vector<Boundary> before{Boundary::sentence};  // Of each letter, and of the end.
  std::vector<int> word_starts{0};                   // Of each word, and of the end.

  // A digit counts four times and an ideograph twice, so that lengths are those of speech.
  void add_word(std::string_view text);
  void end_sentence() { before.back() = Boundary::sentence; }

  [[nodiscard]] int size() const { return static_cast<int>(codes.size()); }
  [[nodiscard]] int in_words(int first, int end) const {
    return word_starts[end] - word_starts[first];
  }
  [[nodiscard]] int word_at(int letter) const;
};

inline bool is_digit(char32_t code) { return code - U'0' < 10; }

// Whether a sentence's last punctuation follows the word's last letter.
bool ends_sentence(std::string_view word);

// Words that join to exactly `text`, each with the space before it and its punctuation. In scripts
// without spaces a word is one character.
std::vector<std::string_view> words_in(std::string_view text);

}  // namespace harken::pipeline
