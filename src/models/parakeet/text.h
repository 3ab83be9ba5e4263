// From a window's tokens to what was heard.
#pragma once

#include <string>
#include <vector>

#include "runtime/heard.h"

namespace harken::parakeet {

inline constexpr std::string_view unknown_piece = "<unk>";

// Whether a piece is an instruction, such as <|pnc|>, that the vocabulary shares with other models.
inline bool is_control(std::string_view piece) {
  return piece.size() > 2 && piece.front() == '<' && piece.back() == '>' && piece != unknown_piece;
}

// Spells the letters that the vocabulary lacks, and mends spaces and the times of punctuation.
void tidy(std::vector<runtime::Token>& tokens);

runtime::Heard report(std::vector<runtime::Token> tokens, const runtime::Request& request,
                      const std::vector<std::string>& languages);

}  // namespace harken::parakeet
