// Text as people type and save it.
#pragma once

#include <string>
#include <string_view>

namespace harken {

// Without surrounding white space, the no-break spaces of pasted text, or a byte-order mark.
inline std::string_view without_margins(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view margin : {" ", "\t", "\r", "\n", "\xC2\xA0", "\xEF\xBB\xBF"}) {
      if (text.starts_with(margin)) text.remove_prefix(margin.size());
      if (text.ends_with(margin)) text.remove_suffix(margin.size());
    }
  }
  return text;
}

// Only ASCII letters change.
inline std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

// The form in which typed names are compared.
inline std::string folded(std::string_view text) { return lower_case(without_margins(text)); }

}  // namespace harken
