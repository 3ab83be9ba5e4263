// Products of quantised weights with activations that are rounded to bytes, a scale for each group.
//
// Without a dot-product instruction, x86 multiplies bytes into 16-bit sums. Rather than giving up a
// bit of every value, a group's scale is chosen so that the sums which really occur are exact.
#pragma once

#include "cpu/simd/dot.h"
#include "cpu/simd/tile.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

// The size that is mapped to 127. Where pairs of products with biased weights are summed in 16
// bits, it covers each pair's sum too: after rounding |a + b| <= 128, and 128 * 255 < 2^15.
HWY_INLINE Floats full_scale(const float* values, int count, bool pairs) {
  Ints sizes = hn::Zero(ints);
  for (int i = 0; i < count; i += lanes) {
    const Floats x = load(values + i);
    sizes = larger_size(sizes, x);
    if (pairs) sizes = larger_size(sizes, hn::Add(x, hn::Shuffle2301(x)));
  }
  return largest_size(sizes);
}

inline void quantise_row(const QuantiseRow& given) {
  const QuantiseRow row = given;  // A copy, which the stores cannot alias.
  const hn::Rebind<int8_t, decltype(ints)> bytes;
  const bool pairs = !has_dot_instruction && row.bias != 0;
  Group* group = row.groups;
  int8_t* to = row.bytes;
  for (int begin = 0; begin < row.count; begin += row.group, group += row.group_stride) {
    const Floats size = full_scale(row.values + begin, row.group, pairs);
    const Floats factor = hn::Div(splat(127), size);
    Ints sums = hn::Zero(ints);
    for (int i = begin; i < begin + row.group; i += lanes) {
      const Ints q = rounded_product(load(row.values + i), factor);
      hn::StoreU(hn::DemoteTo(bytes, q), bytes, to + (i - begin));
      sums = hn::Add(sums, q);
    }
    to += row.group;
    // Short, because a row with NaN gives any sums at all, and adding those could overflow.
    const Ints low = hn::And(sums, hn::Set(ints, 0xffff));
    const auto sum = static_cast<int16_t>(hn::GetLane(hn::SumOfLanes(ints, low)));
    const float scale = hn::GetLane(size) * (1.0F / 127);
    *group = {.scale = scale, .sum = scale * static_cast<float>(sum), .start = -row.bias * sum};
  }
}

struct WideSums {
  static HWY_INLINE Ints add(Ints sum, Ints weights, Ints a) {
    return add_byte_products(sum, weights, a);
  }
  static HWY_INLINE Ints total(Ints sum) { return sum; }
};

#if HWY_ARCH_X86 && !HARKEN_DOT_INSTRUCTION
// For nibbles: the 16 products that half a lane sums in a group stay below 2^15.
struct ShortSums {
  static HWY_INLINE Ints add(Ints sum, Ints weights, Ints a) {
    return add_byte_pairs(sum, weights, a);
  }
  static HWY_INLINE Ints total(Ints sum) { return add_halves(sum); }
};
#endif

template <class Sums, bool Nibbles>
struct ByteStep : Sums {
  using Sum = Ints;
  static constexpr int bytes = Nibbles ? 2 * panel : 4 * panel;
  static constexpr bool streamed = true;

  static HWY_INLINE Ints weights(const uint8_t* row, int vector) {
    const Ints words = load_words(row + (4 * vector * lanes) % bytes);
    if constexpr (!Nibbles) return words;
    const bool high = vector >= panel_vectors / 2;
    return hn::And(high ? hn::ShiftRight<4>(words) : words, hn::Set(ints, 0x0f0f0f0f));
  }
  static HWY_INLINE Ints broadcast(const uint8_t* word) { return splat_word(word); }
};

template <class Step>
struct ByteProduct {
  // sums += the tile's totals times both operands' scales.
  template <bool GroupScales, int Rows>
  static HWY_INLINE void flush(Tile<Step, Rows>& tile, const Group* groups, const uint16_t* scales,
                               float* sums) {
    HARKEN_UNROLL
    for (int v = 0; v < panel_vectors; ++v) {
      const Floats scale = GroupScales ? load(scales + v * lanes) : splat(1);
      HARKEN_UNROLL
      for (int r = 0; r < Rows; ++r) {
        Floats total = to_floats(Step::total(tile.sums[r][v]));
        if constexpr (GroupScales) total = hn::Mul(total, scale);
        float* sum = sums + r * panel + v * lanes;
        store(hn::MulAdd(total, splat(groups[r].scale), load(sum)), sum);
      }
    }
  }

  static HWY_INLINE void add_offsets(int rows, const Group* groups, const uint16_t* offsets,
                                     float* sums) {
    for (int column = 0; column < panel; column += lanes) {
      const Floats offset = load(offsets + column);
      HARKEN_UNROLL
      for (int r = 0; r < rows; ++r) {
        float* sum = sums + r * panel + column;
        store(hn::MulAdd(offset, splat(groups[r].sum), load(sum)), sum);
      }
    }
  }

  template <int Rows>
  static HWY_NOINLINE void run(const IntegerBlock& given, int row) {
    const IntegerBlock block = given;  // A copy, which the stores cannot alias.
    const QuantisedWeights& weights = block.weights;
    const int8_t* a = block.a + row * 4 * chunk;
    const Group* groups = block.groups + row;
    const uint16_t* scales = weights.scales;
    float* sums = block.sums + row * panel;
    for (int k = 0; k < block.depth; k += block.group, groups += block.rows) {
      Tile<Step, Rows> tile;
      HARKEN_UNROLL
      for (int i = 0; i < Rows * panel_vectors; ++i) {
        tile.at(i) = splat_word(&groups[i / panel_vectors].start);
      }
      tile.template accumulate<chunk, 1>(a + k, weights.codes + k * (Step::bytes / 4),
                                         block.group / 4);
      if (scales == nullptr) {
        flush<false>(tile, groups, scales, sums);
        continue;
      }
      flush<true>(tile, groups, scales, sums);
      if (weights.has_offsets) add_offsets(Rows, groups, scales + panel, sums);
      stream_ahead<4 * panel>(scales);
      if (((k + block.group) & (weights.group - 1)) == 0) {
        scales += weights.has_offsets ? 2 * panel : panel;
      }
    }
  }

  static void multiply(const IntegerBlock& block) {
    for (int row = 0; row < block.rows; row += tile_rows) {
      run_tile<ByteProduct>(block.rows - row, block, row);
    }
  }
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
