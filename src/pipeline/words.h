#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/heard.h"

namespace harken::pipeline {

// As valid UTF-8: bytes that make no whole character are left out.
std::string text_of(std::span<const runtime::Token> tokens);

std::vector<int> ids_of(std::span<const runtime::Token> tokens);

// A word as a range of tokens. The spoken range leaves out its punctuation.
struct TokenWord {
  std::string text;
  size_t first = 0;
  size_t end = 0;
  size_t first_spoken = 0;
  size_t end_spoken = 0;
};

// Words of whole characters that join to the tokens' text; none if that has no letter or digit.
// In scripts without spaces a word is the fewest tokens that make whole characters.
std::vector<TokenWord> split_words(std::span<const runtime::Token> tokens);

// Digits count too.
bool has_letters(std::string_view text);

}  // namespace harken::pipeline
