// Text as code points.
#pragma once

#include <utf8proc.h>

#include <array>
#include <string>
#include <string_view>

#include "base/text_file.h"

namespace harken::parakeet {

inline std::string utf8(std::u32string_view text) {
  std::string bytes;
  for (const char32_t c : text) {
    std::array<utf8proc_uint8_t, 4> encoded{};
    bytes.append(encoded.begin(),
                 encoded.begin() + utf8proc_encode_char(static_cast<int32_t>(c), encoded.data()));
  }
  return bytes;
}

inline std::u32string lowered(std::u32string text) {
  for (char32_t& c : text) c = utf8proc_tolower(static_cast<int32_t>(c));
  return text;
}

// Marks and digits count too.
inline bool is_letter(char32_t c) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(c));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

enum class Script : uint8_t { none, latin, greek, cyrillic, other };

inline Script script_of(char32_t c) {
  if (c < U'A' || !is_letter(c)) return Script::none;
  if (c < 0x370) return Script::latin;
  return c < 0x400 ? Script::greek : c < 0x530 ? Script::cyrillic : Script::other;
}

// That of its first letter.
inline Script script_of(std::u32string_view text) {
  for (const char32_t c : text) {
    if (script_of(c) != Script::none) return script_of(c);
  }
  return Script::none;
}

}  // namespace harken::parakeet
