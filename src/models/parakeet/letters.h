// Text as code points.
#pragma once

#include <utf8proc.h>

#include <algorithm>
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
  const auto letter =
      std::ranges::find_if(text, [](char32_t c) { return script_of(c) != Script::none; });
  return letter == text.end() ? Script::none : script_of(*letter);
}

// The same for UTF-8, without allocating.
inline Script script_of(std::string_view text) {
  utf8proc_int32_t c = 0;
  while (!text.empty()) {
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         std::ssize(text), &c);
    if (length <= 0) break;
    if (const Script script = script_of(static_cast<char32_t>(c)); script != Script::none)
      return script;
    text.remove_prefix(length);
  }
  return Script::none;
}

}  // namespace harken::parakeet
