#include "output/direction.h"

#include <unicode/ubidi.h>
#include <unicode/uchar.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "output/text.h"

namespace harken::output {
namespace {

constexpr std::string_view left_to_right_mark = "\xE2\x80\x8E";   // U+200E
constexpr std::string_view embed_right_to_left = "\xE2\x80\xAB";  // U+202B
constexpr std::string_view end_embedding = "\xE2\x80\xAC";        // U+202C

// 1 for a letter that is read from right to left, -1 for any other letter, and otherwise 0.
int direction_of(char32_t code) {
  const UCharDirection direction = u_charDirection(static_cast<UChar32>(code));
  if (direction == U_RIGHT_TO_LEFT || direction == U_RIGHT_TO_LEFT_ARABIC) return 1;
  return direction == U_LEFT_TO_RIGHT ? -1 : 0;
}

bool has_right_to_left(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return false;
  for (CharacterReader reader(text); const auto character = reader.next();) {
    if (direction_of(character->base) > 0) return true;
  }
  return false;
}

// These take valid text, so only memory can fail them.
void check(UErrorCode status) {
  if (U_FAILURE(status)) throw std::bad_alloc();
}

std::u16string to_utf16(const std::string& text) {
  std::u16string units(text.size() + 1, 0);
  UErrorCode status = U_ZERO_ERROR;
  int32_t size = 0;
  u_strFromUTF8(units.data(), static_cast<int32_t>(units.size()), &size, text.data(),
                static_cast<int32_t>(text.size()), &status);
  check(status);
  units.resize(size);
  return units;
}

std::string to_utf8(const std::u16string& units) {
  std::string text(3 * units.size() + 1, 0);
  UErrorCode status = U_ZERO_ERROR;
  int32_t size = 0;
  u_strToUTF8(text.data(), static_cast<int32_t>(text.size()), &size, units.data(),
              static_cast<int32_t>(units.size()), &status);
  check(status);
  text.resize(size);
  return text;
}

std::string embedded(std::string text) {
  return text.insert(0, embed_right_to_left).append(end_embedding);
}

}  // namespace

// Words vote by their first letters, so that a foreign name at the start does not decide. Such
// names are far commoner in right-to-left text than in the rest, so a tie goes that way, and
// capitalised words in a row are one name with one vote.
int right_to_left_lead(std::string_view text) {
  int lead = 0;
  bool any = false;
  bool voted = false;
  bool in_name = false;
  for (CharacterReader reader(text); const auto character = reader.next();) {
    voted &= !character->space_before;
    const int vote = voted ? 0 : direction_of(character->base);
    if (vote == 0) continue;
    const bool capital = u_isupper(static_cast<UChar32>(character->base)) != 0;
    if (!capital || !in_name) lead += !any && vote > 0 ? 2 : vote;
    in_name = capital;
    any = voted = true;
  }
  return lead == 0 && any ? 1 : lead;
}

std::string directed(std::string line, bool right_to_left) {
  if (right_to_left) return embedded(std::move(line));
  return has_right_to_left(line) ? line.insert(0, left_to_right_mark) : line;
}

std::string directed_around_tag(std::string line, bool right_to_left) {
  if (line.find("<u>") == line.npos || !(right_to_left || has_right_to_left(line))) {
    return directed(std::move(line), right_to_left);
  }
  std::u16string units = to_utf16(line);
  const auto take_tag = [&units](std::u16string_view tag) {
    const size_t at = units.find(tag);
    units.erase(at, tag.size());
    return static_cast<int32_t>(at);
  };
  const int32_t opens = take_tag(u"<u>");
  const int32_t closes = take_tag(u"</u>");

  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<UBiDi, decltype(&ubidi_close)> paragraph(ubidi_open(), ubidi_close);
  ubidi_setPara(paragraph.get(), units.data(), static_cast<int32_t>(units.size()),
                right_to_left ? UBIDI_RTL : UBIDI_LTR, nullptr, &status);
  const int32_t runs = ubidi_countRuns(paragraph.get(), &status);
  check(status);

  // The marks between the parts keep them in this order in players that lay out the whole line too.
  std::string seen(left_to_right_mark);
  for (int32_t run = 0; run < runs; ++run) {
    int32_t first = 0;
    int32_t length = 0;
    const bool reversed = ubidi_getVisualRun(paragraph.get(), run, &first, &length) == UBIDI_RTL;
    const int32_t last = first + length;
    const std::array cuts{first, std::clamp(opens, first, last), std::clamp(closes, first, last),
                          last};
    for (size_t step = 0; step < 3; ++step) {
      const size_t part = reversed ? 2 - step : step;
      std::string text = to_utf8(units.substr(cuts[part], cuts[part + 1] - cuts[part]));
      if (text.empty()) continue;
      if (reversed) text = embedded(std::move(text));
      text += left_to_right_mark;  // A space that came last would be moved to the line's end.
      seen += part == 1 ? "<u>" + text + "</u>" : text;
    }
  }
  return seen;
}

}  // namespace harken::output
