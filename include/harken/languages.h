#pragma once

#include <span>
#include <string>
#include <string_view>

namespace harken {

struct Language {
  std::string_view code;
  std::string_view name;  // English, in lower case.
};

// In the order of Whisper's language tokens. Models before large-v3 lack the last.
std::span<const Language> languages();

// The code for what a user typed: "de", " German", "pt-BR". Throws for an unknown language.
std::string language_code(std::string_view typed);
// Empty for an unknown code.
// The code, or "zh-Hant" or "zh-Hans" where what was typed names a writing system for Chinese.
std::string language_and_script(std::string_view typed);
std::string_view language_name(std::string_view code);

}  // namespace harken
