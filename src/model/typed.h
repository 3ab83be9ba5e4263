// Text as people type and save it.
#pragma once

#include <string>
#include <string_view>

namespace harken {

// Without a byte-order mark or surrounding white space.
inline std::string_view without_margins(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  constexpr std::string_view spaces = " \t\r\n";
  const size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(spaces) + 1 - first);
}

// Also with ASCII letters in lower case.
inline std::string folded(std::string_view text) {
  std::string result(without_margins(text));
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

}  // namespace harken
