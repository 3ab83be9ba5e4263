// The data that Program::pick reads and writes, as rows of 32-bit words.
#pragma once

#include <cstdint>

namespace harken::kernels {

// What one row of scores may choose. A column is allowed when it lies in either range and its bit
// (column % 32 of word column / 32) in the row's mask is clear. The ranges do not overlap.
struct PickRule {
  int32_t mask = -1;  // A row of the masks tensor; negative for none.
  int32_t first_begin = 0;
  int32_t first_end = 0;
  int32_t second_begin = 0;
  int32_t second_end = 0;
  // Non-zero: when the allowed columns of the second range together are more probable than the
  // best allowed column of the first, the first range is forbidden.
  int32_t prefer_second = 0;
  // Zero gives the k best columns, best first, the lower column first on a tie. Above zero, the
  // one result is the column with the largest score / temperature + pick_noise(key, column).
  float temperature = 0;
  uint32_t key = 0;
  int32_t watched = -1;  // A column whose probability among all columns is reported; or negative.
  int32_t reserved = 0;
};

inline constexpr int64_t pick_rule_words = sizeof(PickRule) / sizeof(int32_t);
inline constexpr int max_picks = 16;

// A row's result is k columns (i32), their k log-probabilities among the allowed columns at
// temperature 1 (f32), and the watched probability (f32; 0 for none). Unused places hold column
// -1 and minus infinity. A row with a NaN or plus infinity among its scores chooses nothing.
constexpr int64_t pick_result_words(int k) { return (2 * static_cast<int64_t>(k)) + 1; }

constexpr uint32_t mix_bits(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bU;
  x = (x ^ (x >> 13)) * 0xc2b2ae35U;
  return x ^ (x >> 16);
}

// pick_noise is the Gumbel variate -log(-log(u)) of this u, which lies strictly inside (0, 1).
constexpr float pick_uniform(uint32_t key, uint32_t column) {
  return (static_cast<float>(mix_bits(key ^ mix_bits(column + 0x9e3779b9U)) >> 9) + 0.5F) *
         0x1p-23F;
}

}  // namespace harken::kernels
