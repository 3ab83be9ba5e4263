// Attention with bf16 products on AMX tiles, for amx_side queries at a time.
//
// Keys are centred, which leaves the softmax as it is and puts each query's scores around zero.
// bf16 has the range of f32, so weights are then plain powers of the scores, with no running
// maximum. Only when their sum leaves that range is the work done again, from the largest score.
//
// A word pairs two of 32 adjacent dimensions or keys, which lie 16 apart. A packed run is eight
// tiles: transposed keys as [half of the keys][half of the dimensions], and then values by quarter
// of the dimensions.
#pragma once

#include "cpu/simd/amx.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

class AmxAttention {
 public:
  // A short run is filled with its last key, and with values of zero.
  static void pack(const HeadRows& keys, const HeadRows& values, const float* centre,
                   float* packed) {
    for (int tile = 0; tile < 4; ++tile) {
      const int column = tile % 2 * amx_side;
      Floats rows[amx_rows];
      HARKEN_UNROLL
      for (int i = 0; i < amx_rows; ++i) {
        const int key = std::min(tile / 2 * amx_rows + i, keys.count - 1);
        const float* from = keys.start + key * keys.stride + column;
        rows[i] = rounded_pair(hn::Sub(load(from), load(centre + column)),
                               hn::Sub(load(from + lanes), load(centre + column + lanes)));
      }
      transpose(rows);
      HARKEN_UNROLL
      for (int i = 0; i < amx_rows; ++i) store(rows[i], packed + tile * tile_words + i * lanes);
    }
    for (int key = 0; key < amx_rows; ++key) {
      HARKEN_UNROLL
      for (int column = 0; column < head_width; column += lanes) {
        store(rounded_pair(part(values, key, column), part(values, key + amx_rows, column)),
              packed + (4 + column / lanes) * tile_words + key * lanes);
      }
    }
  }

  static void attend(const HeadRows& queries, const float* packed, int64_t keys,
                     const HeadRows& out) {
    const amx::Session session;
    const FlushToZero flush;
    State state;
    for (int row = 0; row < amx_side; ++row) {
      HARKEN_UNROLL
      for (int half = 0; half < 2; ++half) {
        const int column = half * amx_side;
        store(rounded_pair(hn::Mul(part(queries, row, column), splat(log2_e / 8)),
                           hn::Mul(part(queries, row, column + lanes), splat(log2_e / 8))),
              state.queries[half][row]);
      }
    }
    if (!accumulate<false>(packed, keys, state)) {
      find_largest(packed, keys, state);
      accumulate<true>(packed, keys, state);
    }
    for (int row = 0; row < out.count; ++row) {
      const Floats scale = splat(1 / state.total[row]);
      HARKEN_UNROLL
      for (int i = 0; i < head_width; i += lanes)
        store(hn::Mul(load(state.results[row] + i), scale), out.start + row * out.stride + i);
    }
  }

 private:
  static constexpr int tile_words = amx::tile_bytes / 4;
  static constexpr int block_runs = 8;  // Whose weights stay in the first-level cache.
  using Scores = float[amx_side][amx_side];
  using Words = float[amx_side][lanes];  // Two tiles.

  struct alignas(cache_line) State {
    Words queries[2];
    float results[amx_side][head_width];
    Words sums;  // Of the weights, in parts.
    float total[amx_side];
    float largest[amx_side];
  };

  // Subnormal weights would be slow to make, and the tiles take them for zeros anyway.
  struct FlushToZero {
    const unsigned before = _mm_getcsr();
    HWY_INLINE FlushToZero() { _mm_setcsr(before | _MM_FLUSH_ZERO_ON); }
    FlushToZero(const FlushToZero&) = delete;
    HWY_INLINE ~FlushToZero() { _mm_setcsr(before); }
  };

  static HWY_INLINE Floats part(const HeadRows& rows, int row, int column) {
    return row < rows.count ? load(rows.start + row * rows.stride + column) : hn::Zero(floats);
  }

  static HWY_INLINE Floats truncated_pair(Floats low, Floats high) {
    const __m512i upper_halves = _mm512_set4_epi32(0x0f0e, 0x0b0a, 0x0706, 0x0302);
    return {_mm512_castsi512_ps(
        _mm512_mask_shuffle_epi8(hn::BitCast(ints, high).raw, 0x3333333333333333,
                                 hn::BitCast(ints, low).raw, upper_halves))};
  }

  // Adding half a unit to the bits instead would turn some NaNs into zeros.
  static HWY_INLINE Floats rounded_pair(Floats low, Floats high) {
    const Floats exponent = splat(-infinity), half = splat(0x1p-8F);
    return truncated_pair(hn::MulAdd(hn::And(low, exponent), half, low),
                          hn::MulAdd(hn::And(high, exponent), half, high));
  }

  static HWY_INLINE void transpose(Floats (&rows)[amx_rows]) {
    HARKEN_UNROLL
    for (int round = 1; round < amx_rows; round *= 2) {
      Floats next[amx_rows];
      HARKEN_UNROLL
      for (int i = 0; i < amx_rows / 2; ++i) {
        next[i] = hn::ConcatEven(floats, rows[2 * i + 1], rows[2 * i]);
        next[i + amx_rows / 2] = hn::ConcatOdd(floats, rows[2 * i + 1], rows[2 * i]);
      }
      HARKEN_UNROLL
      for (int i = 0; i < amx_rows; ++i) rows[i] = next[i];
    }
  }

  // 2^x to 0.2%, which is finer than bf16.
  static HWY_INLINE Floats weight(Floats x) {
    constexpr float fit[] = {0.33718944F, 0.65763628F, 1.00172476F};  // Minimax, on [0, 1].
    const Floats fraction{_mm512_maskz_reduce_ps(0xffff, x.raw, _MM_FROUND_TO_NEG_INF)};
    return {_mm512_maskz_scalef_ps(0xffff, polynomial(fraction, fit).raw, x.raw)};
  }

  // Queries stay in tiles 4 to 7 while they are scored.
  static HWY_INLINE void load_queries(const State& state) {
    amx::load<4>(state.queries[0][0]), amx::load<5>(state.queries[0][amx_rows]);
    amx::load<6>(state.queries[1][0]), amx::load<7>(state.queries[1][amx_rows]);
  }

  static HWY_INLINE void score_half(const float* keys) {
    amx::clear<0>(), amx::clear<1>();
    amx::stream<2>(keys);
    amx::stream<3>(keys + tile_words);
    amx::add_bf16_products<0, 4, 2>(), amx::add_bf16_products<1, 5, 2>();
    amx::add_bf16_products<0, 6, 3>(), amx::add_bf16_products<1, 7, 3>();
  }

  static HWY_INLINE void store_half(int half, Scores& scores) {
    amx::store<0>(scores[0] + half * lanes, sizeof scores[0]);
    amx::store<1>(scores[amx_rows] + half * lanes, sizeof scores[0]);
  }

  static HWY_INLINE void score(const float* run, Scores& scores) {
    for (int half = 0; half < 2; ++half)
      score_half(run + 2 * half * tile_words), store_half(half, scores);
  }

  static HWY_NOINLINE void find_largest(const float* packed, int64_t keys, State& state) {
    alignas(cache_line) Scores scores;
    alignas(cache_line) Words peaks;
    for (float* row : peaks) store(splat(-infinity), row);
    load_queries(state);
    for (int64_t key = 0; key < keys; key += amx_side, packed += amx_run_words) {
      score(packed, scores);
      for (int i = 0; i < amx_side; ++i)
        store(hn::Max(load(peaks[i]), hn::Max(load(scores[i]), load(scores[i] + lanes))), peaks[i]);
    }
    for (int i = 0; i < amx_side; ++i) state.largest[i] = max_of(load(peaks[i]));
  }

  template <bool Shifted>
  static HWY_INLINE void soften_half(int half, const Scores& scores, const State& state,
                                     Words& weights) {
    HARKEN_UNROLL
    for (int i = 0; i < amx_rows; ++i) {
      const int row = half * amx_rows + i;
      Floats low = load(scores[row]), high = load(scores[row] + lanes);
      if constexpr (Shifted) {
        low = hn::Sub(low, splat(state.largest[row]));
        high = hn::Sub(high, splat(state.largest[row]));
      }
      store(truncated_pair(weight(low), weight(high)), weights[row]);
    }
  }

  // Adds half of the dimensions of the results, and half of the rows of the sums. Those are summed
  // from the truncated weights, so that their bias cancels.
  static HWY_INLINE void weigh_half(int half, const float* block, const Words* weights, int runs,
                                    State& state) {
    float* results = state.results[0] + half * amx_side;
    const Floats ones = truncated_pair(splat(1), splat(1));
    Floats sums[amx_rows];
    HARKEN_UNROLL
    for (int i = 0; i < amx_rows; ++i) sums[i] = load(state.sums[half * amx_rows + i]);
    amx::load_square(results, head_width);
    for (int run = 0; run < runs; ++run) {
      const float* values = block + run * amx_run_words + (4 + 2 * half) * tile_words;
      amx::load<4>(weights[run][0]);
      amx::stream<6>(values);
      amx::add_bf16_products<0, 4, 6>();
      amx::stream<7>(values + tile_words);
      amx::add_bf16_products<1, 4, 7>();
      amx::load<5>(weights[run][amx_rows]);
      amx::add_bf16_products<2, 5, 6>();
      amx::add_bf16_products<3, 5, 7>();
      HARKEN_UNROLL
      for (int i = 0; i < amx_rows; ++i) {
        asm("vdpbf16ps %2, %1, %0"
            : "+v"(sums[i].raw)
            : "v"(ones.raw), "m"(weights[run][half * amx_rows + i]));
      }
    }
    amx::store_square(results, head_width);
    HARKEN_UNROLL
    for (int i = 0; i < amx_rows; ++i) store(sums[i], state.sums[half * amx_rows + i]);
  }

  // False if a total is out of range.
  template <bool Shifted>
  static HWY_NOINLINE bool accumulate(const float* packed, int64_t keys, State& state) {
    alignas(cache_line) Scores scores[2];
    alignas(cache_line) Words weights[block_runs];
    for (float* row : state.sums) store(hn::Zero(floats), row);
    for (float* row : state.results)
      for (int i = 0; i < head_width; i += lanes) store(hn::Zero(floats), row + i);
    for (; keys > 0; keys -= block_runs * amx_side, packed += block_runs * amx_run_words) {
      const auto runs =
          static_cast<int>(std::min<int64_t>(block_runs, (keys + amx_side - 1) / amx_side));
      load_queries(state);
      score(packed, scores[0]);
      // The tiles score one run while the vector units soften the run before.
      for (int run = 1; run <= runs; ++run) {
        for (int half = 0; half < 2; ++half) {
          if (run < runs) score_half(packed + run * amx_run_words + 2 * half * tile_words);
          soften_half<Shifted>(half, scores[(run - 1) % 2], state, weights[run - 1]);
          if (run < runs) store_half(half, scores[run % 2]);
        }
      }
      if (keys < runs * amx_side) keep_first(keys % amx_side, weights[runs - 1]);
      for (int half = 0; half < 2; ++half) weigh_half(half, packed, weights, runs, state);
    }
    bool in_range = true;
    for (int row = 0; row < amx_side; ++row) {
      state.total[row] = sum_of(load(state.sums[row]));
      in_range = in_range && state.total[row] > 0x1p-16F && state.total[row] < 0x1p96F;
    }
    return in_range;
  }

  static HWY_INLINE void keep_first(int64_t keys, Words& weights) {
    const Floats all = hn::BitCast(floats, hn::Set(ints, -1));
    const auto count = static_cast<size_t>(keys);
    const Floats kept = truncated_pair(
        hn::IfThenElseZero(hn::FirstN(floats, std::min<size_t>(count, lanes)), all),
        hn::IfThenElseZero(hn::FirstN(floats, std::max<size_t>(count, lanes) - lanes), all));
    for (float* row : weights) store(hn::And(load(row), kept), row);
  }
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
