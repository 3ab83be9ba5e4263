// Characters as a reader sees them.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace harken::output {

// A grapheme cluster: a letter with its marks, or a joined emoji.
struct Character {
  std::string_view bytes;
  char32_t base = 0;
  int columns = 0;
  bool space_before = false;
};

// The visible characters of `text`. Spaces, control codes and invalid bytes only separate them.
std::vector<Character> characters(std::string_view text);

// `text` trimmed, with single spaces and no control codes.
std::string one_line(std::string_view text);

bool is_unspaced_script(char32_t code);  // Chinese, Japanese, Thai and their neighbours.
bool may_start_line(char32_t code);
bool may_end_line(char32_t code);

inline int64_t milliseconds(double seconds) { return std::llround(seconds * 1000); }

}  // namespace harken::output
