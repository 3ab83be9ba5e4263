#include "output/text.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/text_file.h"
#include "harken/subtitles.h"

namespace harken {
namespace output {
namespace {

// No-break spaces are left in place, as part of their word.
bool separates(utf8proc_int32_t code) {
  if (code < 0 || code == U' ' || code == U'\u3000') return true;
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

}  // namespace

std::optional<Character> CharacterReader::next() {
  std::optional<Character> found;
  utf8proc_int32_t previous = 0;
  utf8proc_int32_t state = 0;
  for (bool space = false; !rest_.empty();) {
    const auto [code, length] = base::first_code_point(rest_);
    if (separates(code)) {
      if (found) break;
      space = true;
    } else {
      if (found && utf8proc_grapheme_break_stateful(previous, code, &state)) break;
      if (!found) found = {rest_.substr(0, 0), static_cast<char32_t>(code), 0, space};
      found->bytes = {found->bytes.data(), found->bytes.size() + length};
      found->columns += utf8proc_charwidth(code);
      previous = code;
    }
    rest_.remove_prefix(length);
  }
  return found;
}

std::string one_line(std::string_view text) {
  std::string line;
  for (CharacterReader reader(text); const auto character = reader.next();) {
    if (character->space_before && !line.empty()) line += ' ';
    line += character->bytes;
  }
  return line;
}

bool starts_in_lower_case(std::string_view word) {
  return !word.empty() &&
         utf8proc_category(base::first_code_point(word).code) == UTF8PROC_CATEGORY_LL;
}

}  // namespace output

int display_columns(std::string_view text) {
  int columns = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [code, length] = base::first_code_point(text.substr(at));
    columns += code < 0 ? 1 : utf8proc_charwidth(code);
    at += length;
  }
  return columns;
}

}  // namespace harken
