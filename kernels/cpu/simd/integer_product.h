// Products of quantised weights with activations that are rounded to bytes, a scale for each group.
//
// Without a dot-product instruction, x86 multiplies bytes into 16-bit sums. Rather than giving up a
// bit of every value, a group's scale is chosen so that the sums which really occur are exact.
#pragma once

#include "cpu/simd/dot.h"
#include "cpu/simd/tile.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

// Lanes i and i ^ Distance trade places, for a distance of 1 or 2.
template <int Distance, class V>
HWY_INLINE V swapped(V v) {
  if constexpr (Distance == 1) {
    return hn::Shuffle2301(v);
  } else {
    return hn::Shuffle1032(v);
  }
}

// Lane i gets the sum of all lanes whose index has the same bit 1.
template <class V>
HWY_INLINE V sum_by_half(V v) {
  const hn::DFromV<V> d;
  const auto low = hn::TestBit(hn::Iota(ints, 2), hn::Set(ints, 2));
  const auto is_low = hn::RebindMask(d, low);
  return hn::IfThenElse(is_low, hn::SumOfLanes(d, hn::IfThenElseZero(is_low, v)),
                        hn::SumOfLanes(d, hn::IfThenZeroElse(is_low, v)));
}

// The size that is mapped to 127.
template <Headroom Room>
HWY_INLINE Floats full_scale(const float* values, int count) {
  Ints sizes = hn::Zero(ints);
  Floats total = hn::Zero(floats);
  for (int i = 0; i < count; i += lanes) {
    const Floats x = load(values + i);
    sizes = larger_size(sizes, x);
    // With rounding, |a + b| <= 128, and 128 * 255 < 2^15.
    if constexpr (Room != Headroom::none) sizes = larger_size(sizes, hn::Add(x, swapped<1>(x)));
    if constexpr (Room == Headroom::sixteen) total = hn::Add(total, hn::Abs(x));
  }
  if constexpr (Room == Headroom::sixteen) {
    // With rounding, 16 sizes sum to 255 at most, and 255 * 128 < 2^15.
    sizes = larger_size(sizes, hn::Mul(sum_by_half(total), splat(127.0F / 247.5F)));
  }
  return largest_size(sizes);
}

template <Headroom Room>
void quantise_groups(const QuantiseRow& given) {
  const QuantiseRow row = given;  // A copy, which the stores cannot alias.
  const hn::Rebind<int8_t, decltype(ints)> bytes;
  Group* group = row.groups;
  for (int begin = 0; begin < row.count; begin += row.group, group += row.group_stride) {
    const Floats size = full_scale<Room>(row.values + begin, row.group);
    const Floats factor = hn::Div(splat(127), size);
    Ints sums = hn::Zero(ints);
    for (int i = begin; i < begin + row.group; i += lanes) {
      const Ints q = rounded_product(load(row.values + i), factor);
      hn::StoreU(hn::DemoteTo(bytes, q), bytes, row.bytes + i);
      sums = hn::Add(sums, q);
    }
    sums = sum_by_half(sums);
    const auto low = static_cast<uint32_t>(hn::GetLane(sums));
    const auto high = static_cast<uint32_t>(hn::GetLane(swapped<2>(sums)));
    const auto minus_bias = static_cast<uint32_t>(-row.bias);
    group->scale = hn::GetLane(size) * (1.0F / 127);
    group->sum = group->scale * static_cast<float>(static_cast<int32_t>(low + high));
    group->start = row.short_sums ? ((low * minus_bias) & 0xffffU) | ((high * minus_bias) << 16)
                                  : (low + high) * minus_bias;
  }
}

inline void quantise_row(const QuantiseRow& row) {
  if constexpr (HWY_ARCH_X86 && !has_dot_instruction) {
    if (row.headroom == Headroom::pairs) return quantise_groups<Headroom::pairs>(row);
    if (row.headroom == Headroom::sixteen) return quantise_groups<Headroom::sixteen>(row);
  }
  quantise_groups<Headroom::none>(row);
}

struct WideSums {
  static HWY_INLINE Ints add(Ints sum, Ints weights, Ints a) {
    return add_byte_products(sum, weights, a);
  }
  static HWY_INLINE Ints total(Ints sum) { return sum; }
};

#if HWY_ARCH_X86 && !HARKEN_DOT_INSTRUCTION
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
