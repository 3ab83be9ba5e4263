// One block of keys and values against panels of queries, with online softmax.
//
// Queries lie across the lanes. Scores are then K Q^T and results V^T P, so keys and values are
// only ever broadcast, and the softmax needs no sum across lanes.
#pragma once

#include "cpu/simd/tile.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

inline constexpr int head = head_width;
inline constexpr int last_value_rows = head % tile_rows;

HWY_INLINE Floats largest_in_column(const float* scores, int count) {
  Floats even = load(scores);
  Floats odd = load(scores + (count - 1) * panel);
  for (int key = 1; key + 1 < count; key += 2) {
    odd = hn::Max(odd, load(scores + key * panel));
    even = hn::Max(even, load(scores + (key + 1) * panel));
  }
  return hn::Max(even, odd);
}

// The factors, one for each query, by which old and new results are joined.
struct Blend {
  float old_results[panel];
  float new_results[panel];
};

// Walks the tiles of a block. `Kind` holds the arithmetic.
template <class Kind>
struct BlockAttention {
  using Step = typename Kind::Step;
  static constexpr int per_word = Kind::per_word;

  static HWY_NOINLINE void score(const AttentionBlock& block, const float* queries) {
    float* scores = block.scores;
    for (int key = 0; key < block.count; key += tile_rows, scores += tile_rows * panel) {
      Tile<Step, tile_rows> tile;
      tile.clear();
      tile.template accumulate<head, 1>(block.keys + key * head, queries, head / per_word);
      HARKEN_UNROLL
      for (int i = 0; i < tile_rows * panel_vectors; ++i) {
        store(Kind::as_floats(tile.at(i)), scores + i * lanes);
      }
    }
  }

  template <int Rows>
  static HWY_NOINLINE void weigh(const AttentionBlock& block, int first, const Blend& blend,
                                 float* results) {
    Tile<Step, Rows> tile;
    tile.clear();
    tile.template accumulate<1, head>(block.values + first, block.scores,
                                      (block.count + per_word - 1) / per_word);
    HARKEN_UNROLL
    for (int i = 0; i < Rows * panel_vectors; ++i) {
      const int column = (i % panel_vectors) * lanes;
      float* result = results + first * panel + i * lanes;
      Floats fresh = Kind::as_floats(tile.at(i));
      if constexpr (per_word > 1) fresh = hn::Mul(fresh, load(blend.new_results + column));
      store(hn::MulAdd(load(result), load(blend.old_results + column), fresh), result);
    }
  }

  static void attend(const AttentionBlock& block) {
    const Kind kind(block);
    for (int index = 0; index < block.panels; ++index) {
      float* state = block.state + index * QueryRows::count * panel;
      score(block, state + QueryRows::queries * panel);
      Blend blend;
      for (int column = 0; column < panel; column += lanes) {
        kind.soften(block.scores + column, block.count, state + column, blend, column);
      }
      float* results = state + QueryRows::results * panel;
      for (int first = 0; first + tile_rows <= head; first += tile_rows) {
        weigh<tile_rows>(block, first, blend, results);
      }
      weigh<last_value_rows>(block, head - last_value_rows, blend, results);
    }
  }
};

// Raises a column's running maximum, and returns the factor for what was summed before.
HWY_INLINE Floats raise_largest(float* state, Floats largest) {
  const Floats before = load(state + QueryRows::largest * panel);
  const Floats after = hn::Max(before, largest);
  store(after, state + QueryRows::largest * panel);
  return power_of_two(hn::Sub(before, after));
}

struct FloatAttention {
  using Step = FloatStep<float, false>;
  static constexpr int per_word = 1;
  static HWY_INLINE Floats as_floats(Floats sum) { return sum; }

  explicit FloatAttention(const AttentionBlock& /*block*/) {}

  // Turns one column of scores into weights.
  static HWY_INLINE void soften(float* scores, int count, float* state, Blend& blend, int column) {
    const Floats fade = raise_largest(state, largest_in_column(scores, count));
    const Floats largest = load(state + QueryRows::largest * panel);
    Floats sum = hn::Zero(floats);
    for (int key = 0; key < count; ++key) {
      const Floats weight = power_of_two(hn::Sub(load(scores + key * panel), largest));
      store(weight, scores + key * panel);
      sum = hn::Add(sum, weight);
    }
    float* total = state + QueryRows::total * panel;
    store(hn::MulAdd(load(total), fade, sum), total);
    store(fade, blend.old_results + column);
  }
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
