// A few queries of one head against cached keys and values, which are streamed once for them all:
// one pass for the scores, a softmax, and one pass for the results.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

// Lane i is the sum of the lanes of vector i, when Count is `lanes`.
template <int Count>
HWY_INLINE Floats sums_of_vectors(const float* vectors) {
  if constexpr (Count == 1) {
    return load(vectors);
  } else {
    const Floats low = sums_of_vectors<Count / 2>(vectors);
    const Floats high = sums_of_vectors<Count / 2>(vectors + Count / 2 * lanes);
    return hn::Add(hn::ConcatEven(floats, high, low), hn::ConcatOdd(floats, high, low));
  }
}

inline HWY_NOINLINE void store_sums(const float* vectors, float* to) {
  store(sums_of_vectors<lanes>(vectors), to);
}

// Replaces scores by e^(score - largest).
inline HWY_NOINLINE Softmax soften_row(float* scores, int count, int padded) {
  std::fill(scores + count, scores + padded, -infinity);
  Floats largest = load(scores);
  for (int i = lanes; i < padded; i += lanes) largest = hn::Max(largest, load(scores + i));
  largest = hn::MaxOfLanes(floats, largest);
  Floats sum = hn::Zero(floats);
  for (int i = 0; i < padded; i += lanes) {
    const Floats weight = exponential(hn::Sub(load(scores + i), largest));
    store(weight, scores + i);
    sum = hn::Add(sum, weight);
  }
  return {hn::GetLane(largest), sum_of(sum)};
}

template <class T>
struct CachedAttention {
  static constexpr int width = head_width;
  static constexpr int ahead = cached_lookahead / 2;  // In keys.

  template <int Elements>
  static HWY_INLINE void fetch(const T* from) {
    HARKEN_UNROLL
    for (size_t line = 0; line < Elements * sizeof(T); line += cache_line) prefetch(from, line);
  }

  template <int Rows>
  static HWY_INLINE void score(const CachedRows& job, int padded) {
    const auto* keys = static_cast<const T*>(job.keys);
    float products[Rows][lanes * lanes];
    for (int first = 0; first < padded; first += lanes) {
      for (int j = 0; j < lanes; ++j) {
        fetch<width>(keys + job.offsets[first + j + ahead]);
        const T* key = keys + job.offsets[first + j];
        Floats sums[Rows];
        HARKEN_UNROLL
        for (int i = 0; i < width; i += lanes) {
          const Floats part = load(key + i);
          HARKEN_UNROLL
          for (int r = 0; r < Rows; ++r) {
            const Floats query = load(job.queries + r * width + i);
            sums[r] = i == 0 ? hn::Mul(part, query) : hn::MulAdd(part, query, sums[r]);
          }
        }
        HARKEN_UNROLL
        for (int r = 0; r < Rows; ++r) store(sums[r], products[r] + j * lanes);
      }
      for (int r = 0; r < Rows; ++r) store_sums(products[r], job.scores + r * padded + first);
    }
  }

  // Adds the weighted values from `begin` to `end`, as many columns at a time as registers hold.
  template <int Rows>
  static HWY_INLINE void weigh(const CachedRows& job, int padded, int begin, int end) {
    constexpr int vectors = std::min<int>(
        width / lanes, std::bit_floor(static_cast<unsigned>(tile_rows * panel_vectors / Rows)));
    for (int column = 0; column < width; column += vectors * lanes) {
      const T* values = static_cast<const T*>(job.values) + column;
      Floats sums[Rows][vectors];
      HARKEN_UNROLL
      for (int r = 0; r < Rows; ++r) {
        HARKEN_UNROLL
        for (int v = 0; v < vectors; ++v) sums[r][v] = hn::Zero(floats);
      }
      for (int key = begin; key < end; ++key) {
        fetch<vectors * lanes>(values + job.offsets[key + ahead]);
        Floats parts[vectors];
        HARKEN_UNROLL
        for (int v = 0; v < vectors; ++v) parts[v] = load(values + job.offsets[key] + v * lanes);
        HARKEN_UNROLL
        for (int r = 0; r < Rows; ++r) {
          const Floats weight = splat(job.scores[r * padded + key]);
          HARKEN_UNROLL
          for (int v = 0; v < vectors; ++v) sums[r][v] = hn::MulAdd(parts[v], weight, sums[r][v]);
        }
      }
      HARKEN_UNROLL
      for (int r = 0; r < Rows; ++r) {
        float* out = job.out + r * width + column;
        HARKEN_UNROLL
        for (int v = 0; v < vectors; ++v) {
          store(hn::Add(sums[r][v], load(out + v * lanes)), out + v * lanes);
        }
      }
    }
  }

  template <int Rows>
  static HWY_NOINLINE void run(const CachedRows& given) {
    const CachedRows job = given;  // A copy, which the stores cannot alias.
    const int padded = (job.count + lanes - 1) / lanes * lanes;
    for (int j = 0; j < ahead; ++j) fetch<width>(static_cast<const T*>(job.keys) + job.offsets[j]);
    score<Rows>(job, padded);
    for (int j = 0; j < ahead; ++j)
      fetch<width>(static_cast<const T*>(job.values) + job.offsets[j]);
    float scales[Rows];
    for (int r = 0; r < Rows; ++r) {
      job.softmax[r] = soften_row(job.scores + r * padded, job.count, padded);
      scales[r] = 1 / job.softmax[r].total;
    }
    std::fill_n(job.out, Rows * width, 0.0F);
    for (int begin = 0; begin < job.count; begin += ahead) {
      weigh<Rows>(job, padded, begin, std::min(job.count, begin + ahead));
    }
    for (int i = 0; i < Rows * width; i += lanes) {
      store(hn::Mul(load(job.out + i), splat(scales[i / width])), job.out + i);
    }
  }
};

inline void attend_cached(const CachedRows& job) {
  if (job.half) return run_tile<CachedAttention<uint16_t>>(job.rows, job);
  run_tile<CachedAttention<float>>(job.rows, job);
}

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
