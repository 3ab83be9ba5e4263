// The register tile under every product: up to six rows by one panel of sums. Each step loads one
// row of the panel and broadcasts one word of each row of the other operand.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

// How far ahead of a tile its weights are fetched. Tuned on a Skylake Xeon.
inline constexpr int stream_lookahead = 4096;

template <int Bytes>
HWY_INLINE void stream_ahead(const void* weights) {
  HARKEN_UNROLL
  for (int line = 0; line < Bytes; line += cache_line) prefetch(weights, stream_lookahead + line);
}

// A step says how a row of the panel is read, and how it meets a word of the other operand.
template <class Weight, bool Streamed>
struct FloatStep {
  using Sum = Floats;
  static constexpr int bytes = panel * sizeof(Weight);
  static constexpr bool streamed = Streamed;

  static HWY_INLINE Floats weights(const uint8_t* row, int vector) {
    return load(reinterpret_cast<const Weight*>(row) + vector * lanes);
  }
  static HWY_INLINE Floats broadcast(const uint8_t* word) {
    return splat(*reinterpret_cast<const float*>(word));
  }
  static HWY_INLINE Floats add(Floats sum, Floats weights, Floats a) {
    return hn::MulAdd(weights, a, sum);
  }
};

template <class Step, int Rows>
struct Tile {
  typename Step::Sum sums[Rows][panel_vectors];

  // GCC would compile an implicit constructor for the baseline, and could not inline into it.
  HWY_INLINE Tile() {}

  HWY_INLINE void clear() {
    HARKEN_UNROLL
    for (int i = 0; i < Rows * panel_vectors; ++i) {
      at(i) = hn::Zero(hn::DFromV<typename Step::Sum>());
    }
  }

  // Sum i belongs at i * lanes in a dense [rows][panel] block.
  HWY_INLINE typename Step::Sum& at(int i) { return sums[i / panel_vectors][i % panel_vectors]; }

  // The word of `a` for a row and a step is at row * RowWords + step * StepWords.
  template <int RowWords, int StepWords>
  HWY_INLINE void accumulate(const void* a, const void* weights, int steps) {
    const auto* words = static_cast<const uint8_t*>(a);
    const auto* row = static_cast<const uint8_t*>(weights);
    const uint8_t* end = row + steps * Step::bytes;
    do {
      if constexpr (Step::streamed) stream_ahead<Step::bytes>(row);
      typename Step::Sum loaded[panel_vectors];
      HARKEN_UNROLL
      for (int v = 0; v < panel_vectors; ++v) loaded[v] = Step::weights(row, v);
      HARKEN_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const auto word = Step::broadcast(words + 4 * r * RowWords);
        HARKEN_UNROLL
        for (int v = 0; v < panel_vectors; ++v) sums[r][v] = Step::add(sums[r][v], loaded[v], word);
      }
      words += 4 * StepWords;
      row += Step::bytes;
    } while (row != end);
  }
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
