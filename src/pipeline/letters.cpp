#include "pipeline/letters.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text_file.h"

namespace harken::pipeline {
namespace {

bool is_letter(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
         (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO);
}

bool is_space(int32_t code) {
  return code <= ' ' || utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

bool is_hangul(int32_t code) {
  return (code >= 0x1100 && code < 0x1200) || (code >= 0xac00 && code < 0xd7b0);
}

// Kana and Han.
bool is_ideograph(int32_t code) { return utf8proc_charwidth(code) == 2 && !is_hangul(code); }

// Those, and Thai, Lao, Tibetan, Myanmar and Khmer.
bool is_unspaced(int32_t code) {
  return is_ideograph(code) || (code >= 0x0e00 && code < 0x10a0) ||
         (code >= 0x1780 && code < 0x1800);
}

bool is_one_of(int32_t code, std::u32string_view list) {
  return list.find(static_cast<char32_t>(code)) != list.npos;
}

template <typename Take>
void for_each_code(std::string_view text, Take take) {
  for (size_t at = 0; at < text.size();) {
    const auto [code, length] = base::first_code_point(text.substr(at));
    if (code >= 0) take(code, at);
    at += length;
  }
}

}  // namespace

void Letters::add_word(std::string_view text) {
  for_each_code(text, [&](int32_t code, size_t) {
    constexpr auto plain = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT |
                                                          UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK);
    std::array<int32_t, 4> parts{};  // Only a few ligatures of whole phrases have more.
    int state = 0;
    const auto count = utf8proc_decompose_char(code, parts.data(), parts.size(), plain, &state);
    for (const int32_t part :
         std::span(parts).first(std::clamp<ptrdiff_t>(count, 0, parts.size()))) {
      const auto letter = static_cast<char32_t>(part);
      if (is_letter(part)) codes.append(is_digit(letter) ? 4 : is_ideograph(part) ? 2 : 1, letter);
    }
  });
  before.resize(codes.size() + 1, Boundary::none);
  before.back() = std::max(before.back(), Boundary::word);
  word_starts.push_back(size());
}

int Letters::word_at(int letter) const {
  return static_cast<int>(std::ranges::upper_bound(word_starts, letter) - word_starts.begin()) - 1;
}

bool ends_sentence(std::string_view word) {
  bool ends = false;
  for_each_code(word, [&](int32_t code, size_t) {
    ends = !is_letter(code) && (ends || is_one_of(code, U".?!…。？！؟।"));
  });
  return ends;
}

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  size_t start = 0;
  size_t next = text.npos;  // Where the next word starts, once a letter shows that there is one.
  int32_t last_letter = 0;  // Of this word.
  bool after_space = false;
  for_each_code(text, [&](int32_t code, size_t at) {
    if (is_space(code) || is_one_of(code, U"（【「『")) next = std::min(next, at);
    // French sets these apart from the word that they end.
    if (after_space && is_one_of(code, U"?!:;»”.,")) next = text.npos;
    after_space = is_space(code);
    if (!is_letter(code)) return;
    if (is_unspaced(code) || is_unspaced(last_letter)) next = std::min(next, at);
    if (last_letter != 0 && next != text.npos) {
      words.push_back(text.substr(start, next - start));
      start = next;
    }
    next = text.npos;
    last_letter = code;
  });
  if (!text.empty()) words.push_back(text.substr(start));
  return words;
}

}  // namespace harken::pipeline
