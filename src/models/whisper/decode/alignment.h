#pragma once

#include <cstdint>
#include <vector>

namespace harken::whisper {

// Unscaled cross-attention scores of the alignment heads, [heads, rows, 1500]. With n text tokens
// in the result, row i < n is the position that predicts text token i, and row n predicts the end.
struct AttentionScores {
  int heads = 0;
  int rows = 0;
  std::vector<uint16_t> values;  // In half precision, since they are megabytes a window.
};

// The time at which each row of the scores starts, within the first `seconds` of the window: the
// cheapest rising path through the heads' normalised, smoothed and averaged attention.
std::vector<double> align_rows(const AttentionScores& scores, double seconds);

}  // namespace harken::whisper
