// Characters as a reader sees them.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace harken::output {

// A grapheme cluster: a letter with its marks, or a joined emoji.
struct Character {
  std::string_view bytes;
  char32_t base = 0;
  int columns = 0;
  bool space_before = false;
};

// Gives the visible characters of a text. Spaces, control codes and invalid bytes only separate
// them.
class CharacterReader {
 public:
  explicit CharacterReader(std::string_view text = {}) : rest_(text) {}
  std::optional<Character> next();

 private:
  std::string_view rest_;
};

// `text` trimmed, with single spaces and no control codes.
std::string one_line(std::string_view text);

bool starts_in_lower_case(std::string_view word);

inline int64_t milliseconds(double seconds) { return std::llround(seconds * 1000); }

}  // namespace harken::output
