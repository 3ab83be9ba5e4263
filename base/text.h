// Text as people type it, and UTF-8 as bytes.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace harken::base {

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

// Whether this byte is not the first of its character.
constexpr bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

// Where the character that holds byte `at` starts, or the end of a text that is shorter.
constexpr size_t character_start(std::string_view text, size_t at) {
  while (at > 0 && at < text.size() && continues_character(text[at])) --at;
  return std::min(at, text.size());
}

// A percent sign that two hex digits do not follow stays as it is.
inline std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<uint8_t>(text[at]);
    if (byte == '%' && at + 2 < text.size()) {
      const char* digits = &text[at + 1];
      const bool whole = std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
      byte = whole ? byte : '%';
      at += whole ? 2 : 0;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

// FNV-1a, which stored files rely on. It guards against damage, and not against an adversary. Pass
// an earlier result as `seed` to continue it.
constexpr uint64_t fingerprint(std::string_view bytes, uint64_t seed = 0xcbf29ce484222325) {
  for (const unsigned char byte : bytes) seed = (seed ^ byte) * 0x100000001b3;
  return seed;
}

}  // namespace harken::base
