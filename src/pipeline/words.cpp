#include "pipeline/words.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/text.h"
#include "base/text_file.h"

namespace harken::pipeline {
namespace {

bool in_categories(char32_t character, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category >= first && category <= last;
}

// Letters, marks and numbers.
bool spoken(char32_t c) { return in_categories(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NO); }

bool opens(char32_t c) {
  return in_categories(c, UTF8PROC_CATEGORY_PS, UTF8PROC_CATEGORY_PS) ||
         in_categories(c, UTF8PROC_CATEGORY_PI, UTF8PROC_CATEGORY_PI);
}

// Marks, and the small kana and long-vowel sign, which cannot start a word.
bool continues(char32_t c) {
  return in_categories(c, UTF8PROC_CATEGORY_LM, UTF8PROC_CATEGORY_LM) ||
         in_categories(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME) ||
         std::u32string_view(U"ぁぃぅぇぉゃゅょァィゥェォャュョ").find(c) !=
             std::u32string_view::npos;
}

// Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and their punctuation.
bool unspaced(char32_t c) {
  return (c >= 0x0e00 && c <= 0x109f) || (c >= 0x1780 && c <= 0x17ff) ||
         (c >= 0x3000 && c <= 0x30ff) || (c >= 0x3400 && c <= 0x9fff) ||
         (c >= 0xf900 && c <= 0xfaff) || (c >= 0xff00 && c <= 0xff9f) ||
         (c >= 0x20000 && c <= 0x3ffff);
}

// `before` is the word so far, which has something spoken in it.
bool starts_word(std::u32string_view before, std::u32string_view next) {
  if (next.empty() || continues(next[0])) return false;
  if (next[0] == U' ') return true;
  if (!spoken(next[0]) && !opens(next[0])) return false;
  return unspaced(next[0]) || std::ranges::any_of(before, unspaced);
}

bool starts_inside_character(const runtime::Token& token) {
  return !token.bytes.empty() && base::continues_character(token.bytes[0]);
}

}  // namespace

std::string text_of(std::span<const runtime::Token> tokens) {
  std::string bytes;
  for (const runtime::Token& token : tokens) bytes += token.bytes;
  return base::whole_characters(bytes);
}

std::vector<int> ids_of(std::span<const runtime::Token> tokens) {
  std::vector<int> ids(tokens.size());
  std::ranges::transform(tokens, ids.begin(), &runtime::Token::id);
  return ids;
}

std::vector<TokenWord> split_words(std::span<const runtime::Token> tokens) {
  std::vector<TokenWord> words(1);
  std::u32string so_far;
  for (size_t first = 0, end = 1; first < tokens.size(); first = end++) {
    while (end < tokens.size() && starts_inside_character(tokens[end])) ++end;
    const std::string text = text_of(tokens.subspan(first, end - first));
    const std::u32string next = base::code_points(text);
    if (words.back().end_spoken > 0 && starts_word(so_far, next)) {
      words.push_back({.first = first});
      so_far.clear();
    }
    TokenWord& word = words.back();
    word.text += text;
    word.end = end;
    so_far += next;
    if (std::ranges::any_of(next, spoken)) {
      if (word.end_spoken == 0) word.first_spoken = first;
      word.end_spoken = end;
    }
  }
  if (words.back().end_spoken == 0) {
    const TokenWord punctuation = std::move(words.back());
    words.pop_back();
    if (!words.empty()) {
      words.back().text += punctuation.text;
      words.back().end = punctuation.end;
    }
  }
  return words;
}

bool has_letters(std::string_view text) {
  return std::ranges::any_of(base::code_points(text), spoken);
}

}  // namespace harken::pipeline
