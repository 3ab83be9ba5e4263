// Attention with bf16 products on AMX tiles, laid out as in attention.h: scores are K Q^T and
// results V^T P, with queries across the lanes.
//
// A word pairs dimensions d and d + 32 of a query or a key, or two adjacent keys of a value or a
// weight. A packed run of 32 keys is eight tiles: the keys as [half of the words][half of the
// keys], and then the transposed values by quarter of the dimensions.
#pragma once

#include "cpu/simd/amx.h"
#include "cpu/simd/attention.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

class AmxAttention {
 public:
  static void pack(const float* keys, const float* values, float* packed) {
    for (int key = 0; key < amx_keys; ++key) {
      for (int word = 0; word < head / 2; word += lanes) {
        const float* from = keys + key * head + word;
        store(paired(rounded(from), rounded(from + head / 2)),
              packed + word * amx_keys + key * lanes);
      }
    }
    float pairs[amx_keys / 2 * head];
    for (int key = 0; key < amx_keys; key += 2) {
      for (int i = 0; i < head; i += lanes) {
        const float* from = values + key * head + i;
        store(paired(rounded(from), rounded(from + head)), pairs + key / 2 * head + i);
      }
    }
    const Ints down = hn::Mul(hn::Iota(ints, 0), hn::Set(ints, head));
    for (int i = 0; i < head; ++i)
      store(hn::GatherIndex(floats, pairs + i, down), packed + 4 * tile_words + i * lanes);
  }

  static void attend(const float* packed, int64_t keys, float* state) {
    const amx::Session session;
    for (int column = 0; column < panel; column += side) attend_side(packed, keys, state + column);
  }

 private:
  static constexpr int side = 2 * lanes;  // Of the square of sums that four tiles hold.
  static constexpr int tile_words = amx::tile_bytes / 4;
  static constexpr int block_keys = 8 * amx_keys;

  static HWY_INLINE Ints truncated(Floats x) {
    return hn::And(hn::BitCast(ints, x), hn::Set(ints, -0x10000));
  }

  // Adding half a unit to the bits instead would turn some NaNs into zeros.
  static HWY_INLINE Ints rounded(const float* from) {
    const Floats x = load(from);
    const Floats power = hn::And(x, splat(-infinity));
    return truncated(hn::MulAdd(power, splat(0x1p-8F), x));
  }

  static HWY_INLINE Floats paired(Ints low, Ints high) {
    const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(ints)>(), low);
    return hn::BitCast(floats, hn::Or(hn::BitCast(ints, hn::ShiftRight<16>(bits)), high));
  }

  // Tiles 0 to 3 += two adjacent tiles of `a` times 16 rows of `side` words of `b`.
  static HWY_INLINE void add_products(const float* a, const float* b) {
    amx::stream<4>(a);
    amx::load<6>(b, 4 * side);
    amx::add_bf16_products<0, 4, 6>();
    amx::load<7>(b + lanes, 4 * side);
    amx::add_bf16_products<1, 4, 7>();
    amx::stream<5>(a + tile_words);
    amx::add_bf16_products<2, 5, 6>();
    amx::add_bf16_products<3, 5, 7>();
  }

  static HWY_INLINE void score(const float* run, const float* queries, float* scores) {
    amx::clear<0>(), amx::clear<1>(), amx::clear<2>(), amx::clear<3>();
    add_products(run, queries);
    add_products(run + 2 * tile_words, queries + amx_rows * side);
    amx::store_square(scores, side);
  }

  // Turns one column of scores into pairs of weights, in place, and fades the earlier results.
  static HWY_INLINE void soften(float* scores, int count, float* state) {
    Floats peaks[2] = {load(scores), load(scores + side)};
    for (int key = 2; key < count; key += 2) {
      peaks[0] = hn::Max(peaks[0], load(scores + key * side));
      peaks[1] = hn::Max(peaks[1], load(scores + (key + 1) * side));
    }
    const Floats fade = raise_largest(state, hn::Max(peaks[0], peaks[1]));
    const Floats largest = load(state + QueryRows::largest * panel);
    Floats sum = hn::Zero(floats);
    for (int key = 0; key < count; key += 2) {
      const Ints even = weight(scores + key * side, largest);
      const Ints odd = weight(scores + (key + 1) * side, largest);
      store(paired(even, odd), scores + key / 2 * side);
      sum = hn::Add(sum, hn::Add(hn::BitCast(floats, even), hn::BitCast(floats, odd)));
    }
    float* total = state + QueryRows::total * panel;
    store(hn::MulAdd(load(total), fade, sum), total);
    if (hn::AllTrue(floats, hn::Eq(fade, splat(1)))) return;
    float* results = state + QueryRows::results * panel;
    for (int i = 0; i < head; ++i)
      store(hn::Mul(load(results + i * panel), fade), results + i * panel);
  }

  // The total is summed from the same truncated weights, so their bias cancels.
  static HWY_INLINE Ints weight(const float* score, Floats largest) {
    return truncated(power_of_two(hn::Sub(load(score), largest), exp2_coarse));
  }

  static HWY_INLINE void weigh(const float* values, const float* weights, int runs, float* sums) {
    amx::load<0>(sums, 4 * panel);
    amx::load<1>(sums + lanes, 4 * panel);
    amx::load<2>(sums + amx_rows * panel, 4 * panel);
    amx::load<3>(sums + amx_rows * panel + lanes, 4 * panel);
    for (int run = 0; run < runs; ++run)
      add_products(values + run * amx_run_words, weights + run * amx_rows * side);
    amx::store_square(sums, panel);
  }

  static HWY_INLINE void attend_side(const float* packed, int64_t keys, float* state) {
    alignas(cache_line) float queries[head / 2 * side];
    alignas(cache_line) float scores[block_keys * side];
    for (int i = 0; i < head / 2 * side; i += lanes) {
      const float* from = state + (QueryRows::queries + i / side) * panel + i % side;
      store(paired(rounded(from), rounded(from + head / 2 * panel)), queries + i);
    }
    for (int64_t first = 0; first < keys; first += block_keys) {
      const int count = static_cast<int>(std::min<int64_t>(block_keys, keys - first));
      const int runs = (count + amx_keys - 1) / amx_keys;
      const float* block = packed + first / amx_keys * amx_run_words;
      for (int run = 0; run < runs; ++run)
        score(block + run * amx_run_words, queries, scores + run * amx_keys * side);
      for (int i = count * side; i < runs * amx_keys * side; i += lanes)
        store(splat(-infinity), scores + i);
      for (int column = 0; column < side; column += lanes)
        soften(scores + column, runs * amx_keys, state + column);
      for (int half = 0; half < 2; ++half) {
        weigh(block + (4 + 2 * half) * tile_words, scores, runs,
              state + (QueryRows::results + half * side) * panel);
      }
    }
  }
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
