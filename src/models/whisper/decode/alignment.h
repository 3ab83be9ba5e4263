#pragma once

#include <cstdint>
#include <vector>

namespace harken::whisper {

// Unscaled cross-attention scores, summed over the alignment heads: [rows, 1500]. With n text
// tokens in the result, row i < n is the position that predicts text token i, and row n predicts
// the end.
struct AttentionScores {
  int heads = 0;
  int rows = 0;
  std::vector<uint16_t> values;  // In half precision.
};

// The moment to which each row listens, within the first `seconds` of the window.
//
// To predict a token, the decoder listens to the first sounds of it, and not to the rest. So the
// place where one row's attention gives way to the next lies inside a token, and is no boundary.
// Dynamic time warping only puts the rows in order, and says which part of each row's attention
// counts. The moment is near the middle of that part.
std::vector<double> align_rows(const AttentionScores& scores, double seconds);

// Seconds from the start of a token to that moment.
inline constexpr double attention_lag = 0.06;

}  // namespace harken::whisper
