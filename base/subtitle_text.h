// Times and text as subtitle files hold them.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <string>
#include <string_view>

namespace harken::base {

inline std::string escape_vtt(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const std::string_view entity = c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : "";
    escaped += entity.empty() ? std::string_view(&c, 1) : entity;
  }
  return escaped;
}

// Whether `text`, which starts with an ampersand, could be read as an entity of HTML.
inline bool starts_entity(std::string_view text) {
  const auto end = std::find_if_not(text.begin() + 1, text.end(),
                                    [](unsigned char c) { return c == '#' || std::isalnum(c); });
  return end != text.end() && *end == ';';
}

// SRT and LRC have no escapes, and many players show "&lt;" as it stands. An invisible word joiner
// keeps a player from reading text as a tag, an override, an entity or a time.
inline std::string defuse(std::string_view text, std::string_view openers) {
  std::string safe;
  for (size_t at = 0; at < text.size(); ++at) {
    safe += text[at];
    if (openers.find(text[at]) != openers.npos || text.substr(at).starts_with("->") ||
        (text[at] == '&' && starts_entity(text.substr(at)))) {
      safe += "\xE2\x81\xA0";
    }
  }
  return safe;
}

inline std::string clock_time(int64_t ms, char decimal_mark) {
  return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60,
                     decimal_mark, ms % 1000);
}

inline std::string lyric_time(int64_t ms) {
  return fmt::format("{:02}:{:02}.{:02}", ms / 60000, ms / 1000 % 60, ms / 10 % 100);
}

}  // namespace harken::base
