// Attention with 16-bit integer products, two to a lane. Every operand keeps 12 or 13 bits of its
// block's largest value, which is as many as 32-bit sums allow.
#pragma once

#include "cpu/simd/attention.h"
#include "cpu/simd/dot.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

struct ShortStep {
  using Sum = Ints;
  static constexpr int bytes = 4 * panel;
  static constexpr bool streamed = false;

  static HWY_INLINE Ints weights(const uint8_t* row, int vector) {
    return load_words(row + 4 * vector * lanes);
  }
  static HWY_INLINE Ints broadcast(const uint8_t* word) { return splat_word(word); }
  static HWY_INLINE Ints add(Ints sum, Ints weights, Ints a) {
    return add_short_products(sum, weights, a);
  }
};

class ShortAttention {
 public:
  using Step = ShortStep;
  static constexpr int per_word = 2;
  static HWY_INLINE Floats as_floats(Ints sum) { return to_floats(sum); }

  // Quantises in place. A word pairs dimensions d and d + 32 of a query or a key, and one dimension
  // of two adjacent values.
  explicit ShortAttention(const AttentionBlock& block) {
    if (block.first) {
      for (int index = 0; index < block.panels; ++index) {
        for (int column = 0; column < panel; column += lanes) {
          quantise_queries(block.state + index * QueryRows::count * panel + column);
        }
      }
    }
    key_scale_ = size_of_block(block.keys) / score_limit;
    value_scale_ = size_of_block(block.values) / value_limit;
    for (int key = 0; key < key_block; ++key) {
      float* row = block.keys + key * head;
      for (int i = 0; i < head / 2; i += lanes) {
        pair(row + i, row + i + head / 2, splat(1 / key_scale_), row + i);
      }
    }
    for (int key = 0; key < key_block; key += 2) {
      const float* row = block.values + key * head;
      for (int i = 0; i < head; i += lanes) {
        pair(row + i, row + head + i, splat(1 / value_scale_), block.values + key / 2 * head + i);
      }
    }
  }

  // Turns one column of scores into pairs of weights, relative to the block's own largest.
  HWY_INLINE void soften(float* scores, int count, float* state, Blend& blend, int column) const {
    const Floats scale = hn::Mul(load(state + QueryRows::scale * panel), splat(key_scale_));
    const Floats largest = largest_in_column(scores, count);
    if (count % 2 != 0) store(splat(-infinity), scores + count * panel);
    Ints sums = hn::Zero(ints);
    for (int key = 0; key < count; key += 2) {
      const Ints even = weight(load(scores + key * panel), largest, scale);
      const Ints odd = weight(load(scores + (key + 1) * panel), largest, scale);
      store(hn::BitCast(floats, hn::Or(even, hn::ShiftLeft<16>(odd))), scores + key / 2 * panel);
      sums = hn::Add(sums, hn::Add(even, odd));
    }
    const Floats peak = hn::Mul(largest, scale);
    const Floats fade = raise_largest(state, peak);
    const Floats share = power_of_two(hn::Sub(peak, load(state + QueryRows::largest * panel)));
    float* total = state + QueryRows::total * panel;
    store(hn::MulAdd(load(total), fade, hn::Mul(to_floats(sums), share)), total);
    store(fade, blend.old_results + column);
    store(hn::Mul(share, splat(value_scale_)), blend.new_results + column);
  }

 private:
  static constexpr float score_limit = 5792;  // 64 of its squares stay below 2^31.
  static constexpr float weight_limit = 8192;
  static constexpr float value_limit = 4350;
  static_assert(key_block * (weight_limit + 1) * value_limit < 0x1p31F);

  static HWY_INLINE Ints weight(Floats score, Floats largest, Floats scale) {
    const Floats power = power_of_two(hn::Mul(hn::Sub(score, largest), scale), exp2_coarse);
    return rounded_product(power, splat(weight_limit));
  }

  static HWY_INLINE void pair(const float* low, const float* high, Floats factor, float* to) {
    const Ints bottom = hn::And(rounded_product(load(low), factor), hn::Set(ints, 0xffff));
    const Ints top = hn::ShiftLeft<16>(rounded_product(load(high), factor));
    store(hn::BitCast(floats, hn::Or(bottom, top)), to);
  }

  static float size_of_block(const float* values) {
    Ints sizes = hn::Zero(ints);
    for (int i = 0; i < key_block * head; i += lanes) sizes = larger_size(sizes, load(values + i));
    return hn::GetLane(largest_size(sizes));
  }

  static void quantise_queries(float* state) {
    float* queries = state + QueryRows::queries * panel;
    Ints sizes = hn::Zero(ints);
    for (int i = 0; i < head; ++i) sizes = larger_size(sizes, load(queries + i * panel));
    const Floats size = at_least(hn::BitCast(floats, sizes), 1e-10F);
    store(hn::Div(size, splat(score_limit)), state + QueryRows::scale * panel);
    const Floats factor = hn::Div(splat(score_limit), size);
    for (float* row = queries; row < queries + head / 2 * panel; row += panel) {
      pair(row, row + head / 2 * panel, factor, row);
    }
  }

  float key_scale_ = 0;
  float value_scale_ = 0;
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
