#include "output/scripts.h"

#include <fmt/core.h>
#include <unicode/ubrk.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/utext.h>

#include "harken/error.h"

namespace harken::output {
namespace {

int property(char32_t code, UProperty which) {
  return u_getIntPropertyValue(static_cast<UChar32>(code), which);
}

void check(UErrorCode status) {
  if (U_SUCCESS(status)) return;
  throw Error(ErrorCode::io, fmt::format("ICU cannot find the ends of words ({}); reinstall it",
                                         u_errorName(status)));
}

UBreakIterator* open_iterator(UBreakIteratorType type) {
  UErrorCode status = U_ZERO_ERROR;
  UBreakIterator* iterator = ubrk_open(type, "", nullptr, 0, &status);
  check(status);
  return iterator;
}

// For each byte of `text`, and for its end, whether the iterator stops before it.
std::vector<bool> boundaries(UBreakIterator* iterator, std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  UText source = UTEXT_INITIALIZER;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed.
  utext_openUTF8(&source, text.data(), std::ssize(text), &status);
  ubrk_setUText(iterator, &source, &status);
  utext_close(&source);  // The iterator has its own copy.
  check(status);
  std::vector<bool> found(text.size() + 1);
  for (int at = ubrk_first(iterator); at != UBRK_DONE; at = ubrk_next(iterator)) found[at] = true;
  return found;
}

Seam seam_at_space(const Character& before, const Character& after) {
  // A space sets these apart from their word: French punctuation, and the marks of repetition and
  // abbreviation in Thai, Lao and Khmer.
  static constexpr std::u32string_view trailing = U"?!:;»%ๆฯໆຯៗ";
  const bool joined = before.base == U'«' || trailing.find(after.base) != trailing.npos;
  return joined ? Seam::none : Seam::word;
}

bool is_katakana(char32_t code) { return property(code, UCHAR_WORD_BREAK) == U_WB_KATAKANA; }

}  // namespace

bool is_unspaced_script(char32_t code) {
  if (code < 0x80) return false;
  const auto script = static_cast<UScriptCode>(property(code, UCHAR_SCRIPT));
  if (uscript_breaksBetweenLetters(script) || script == USCRIPT_TIBETAN) return true;
  // Full-width punctuation, digits and letters belong to no such script, but are set like one.
  const int width = property(code, UCHAR_EAST_ASIAN_WIDTH);
  const bool symbol = (U_GET_GC_MASK(static_cast<UChar32>(code)) & U_GC_S_MASK) != 0;
  return width == U_EA_FULLWIDTH ||
         (script == USCRIPT_COMMON && !symbol && (width == U_EA_WIDE || width == U_EA_HALFWIDTH));
}

bool is_hiragana(char32_t code) { return property(code, UCHAR_SCRIPT) == USCRIPT_HIRAGANA; }

void SeamFinder::Close::operator()(UBreakIterator* iterator) const { ubrk_close(iterator); }

std::vector<Seam> SeamFinder::find(std::span<const Character> characters) {
  std::vector<Seam> seams(characters.size(), Seam::none);
  if (characters.empty()) return seams;
  const char* const first = characters.front().bytes.data();
  const std::string_view text(first, std::to_address(characters.back().bytes.end()));
  std::vector<bool> word_ends;
  std::vector<bool> line_ends;

  for (size_t index = 1; index < characters.size(); ++index) {
    const Character& before = characters[index - 1];
    const Character& after = characters[index];
    if (after.space_before) {
      seams[index] = seam_at_space(before, after);
    } else if (is_unspaced_script(before.base) || is_unspaced_script(after.base)) {
      if (!words_) words_.reset(open_iterator(UBRK_WORD));
      if (!lines_) lines_.reset(open_iterator(UBRK_LINE));
      if (word_ends.empty()) {
        word_ends = boundaries(words_.get(), text);
        line_ends = boundaries(lines_.get(), text);
      }
      const size_t at = after.bytes.data() - first;
      if (!line_ends[at]) continue;
      // The dictionary finds short words inside a name or a loanword that it lacks.
      const bool loanword = is_katakana(before.base) && is_katakana(after.base);
      seams[index] = !word_ends[at] ? Seam::syllable : loanword ? Seam::compound : Seam::word;
    }
  }
  return seams;
}

}  // namespace harken::output
