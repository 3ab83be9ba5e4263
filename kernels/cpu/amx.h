// The inner loops of the AMX tier, and the operations that use them.
#pragma once

#include "cpu/tier.h"

namespace harken::kernels::cpu {

inline constexpr int amx_rows = 16;            // Of a tile register.
inline constexpr int amx_side = 2 * amx_rows;  // Of the square of sums that four tiles hold.

// A value too large for its row's scale. Its byte is the low one of a 16-bit number.
struct Outlier {
  int32_t word;   // Of four columns.
  uint32_t high;  // The high byte, in its column's place in that word.
};

// What a rounded row carries beside its bytes.
struct RowNotes {
  float scale;
  float sum;      // Of the values that the numbers stand for.
  int32_t start;  // What an integer sum starts from, which cancels the weights' bias.
  int32_t outliers;
};

// Rows of activations with one scale each, in stripes of `height` rows.
struct RoundedRows {
  int8_t* bytes;      // [stripe][depth / byte_group][height][byte_group]
  RowNotes* notes;    // [row]
  Outlier* outliers;  // [row][room(depth)]
  int height;
  int depth;

  static constexpr int64_t room(int64_t depth) { return depth / 32; }

  [[nodiscard]] RoundedRows from(int64_t row) const {
    return {bytes + (row - row % height) * depth + row % height * byte_group, notes + row,
            outliers + row * room(depth), height, depth};
  }
};

// Finishes the product of rows with one panel of int8 weights that have no group scales.
struct AmxBlock {
  RoundedRows a;
  const uint8_t* codes;
  const float* offsets;  // Of the weights' rows, or null.
  Finish finish;         // It has no sums.
  bool cold;             // The rows are not yet in this core's caches.
};

// Rows of one head, `stride` floats apart.
struct HeadRows {
  float* start;
  int64_t stride;
  int count;
};

// The keys and values of one head are packed in runs of amx_side.
inline constexpr int amx_run_words = amx_side * head_width;

// The row to be rounded next, which is fetched meanwhile.
struct NextRow {
  const std::byte* start = nullptr;
  int64_t element_bytes = 0;  // Zero if there is none.
};

struct AmxKernels {
  void (*round)(const float* values, const RoundedRows& to, NextRow next);
  void (*multiply)(const AmxBlock&);  // Stripes are amx_side high.
  // For one stripe of up to tile_rows: the sums [rows][max_panel] of some groups of one panel, and
  // then, from `parts` such sums, the same results as `multiply`.
  void (*sum_few)(const RoundedRows& a, const uint8_t* codes, int first, int end, int32_t* sums);
  void (*finish_few)(const AmxBlock&, const int32_t* sums, int parts);
  // One run, with `centre` taken from each key.
  void (*pack)(const HeadRows& keys, const HeadRows& values, const float* centre, float* packed);
  // Up to amx_side queries against all keys.
  void (*attend)(const HeadRows& queries, const float* packed, int64_t keys, const HeadRows& out);
};

}  // namespace harken::kernels::cpu
