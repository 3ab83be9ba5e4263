// Products in f32, the decoding of quantised weights for them, and what follows every product.
#pragma once

#include "cpu/simd/tile.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

template <class Weight>
struct FloatProduct {
  template <int Rows>
  static HWY_NOINLINE void run(const FloatBlock& block, int row) {
    Tile<FloatStep<Weight, true>, Rows> tile;
    tile.clear();
    tile.template accumulate<chunk, 1>(block.a + row * chunk, block.weights, block.depth);
    float* sums = block.sums + row * panel;
    HARKEN_UNROLL
    for (int i = 0; i < Rows * panel_vectors; ++i) {
      store(hn::Add(tile.at(i), load(sums + i * lanes)), sums + i * lanes);
    }
  }

  static void multiply(const FloatBlock& block) {
    for (int row = 0; row < block.rows; row += tile_rows) {
      run_tile<FloatProduct>(block.rows - row, block, row);
    }
  }
};

// Writes [depth][panel] floats, with depth rounded up to 4. Whole-row scales are left out.
inline void dequantise_panel(const QuantisedWeights& weights, int depth, float* to) {
  const int step_bytes = weights.nibbles ? 2 * panel : 4 * panel;
  const Ints mask = hn::Set(ints, weights.nibbles ? 0x0f : 0xff);
  // Signed bytes become biased ones when their top bit is flipped.
  const bool is_signed = !weights.nibbles && weights.bias == 0;
  const Ints flip = hn::Set(ints, is_signed ? static_cast<int32_t>(0x80808080U) : 0);
  const Ints bias = hn::Set(ints, weights.nibbles ? 0 : 128);
  for (int k = 0; k < depth; k += 4) {
    const uint8_t* step = weights.codes + (k / 4) * step_bytes;
    stream_ahead<4 * panel>(step);
    for (int column = 0; column < panel; column += lanes) {
      Floats scale = splat(1);
      Floats offset = hn::Zero(floats);
      if (weights.scales != nullptr) {
        const uint16_t* scales =
            weights.scales + (k / weights.group) * (weights.has_offsets ? 2 : 1) * panel + column;
        scale = load(scales);
        if (weights.has_offsets) offset = load(scales + panel);
      }
      const bool high = 4 * column >= step_bytes;
      Ints words = hn::Xor(load_words(step + 4 * column - (high ? step_bytes : 0)), flip);
      if (high) words = hn::ShiftRight<4>(words);
      HARKEN_UNROLL
      for (int i = 0; i < 4; ++i) {
        const Floats q = to_floats(hn::Sub(hn::And(words, mask), bias));
        store(hn::MulAdd(q, scale, offset), to + (k + i) * panel + column);
        words = hn::ShiftRight<8>(words);
      }
    }
  }
}

inline void finish_panel(const Finish& given) {
  const Finish job = given;  // A copy, which the stores cannot alias.
  for (int row = 0; row < job.rows; ++row) {
    HARKEN_UNROLL
    for (int column = 0; column < panel; column += lanes) {
      Floats x = load(job.sums + row * panel + column);
      if (job.scales != nullptr) x = hn::Mul(x, load(job.scales + column));
      if (job.bias != nullptr) x = hn::Add(x, load(job.bias + row * job.bias_stride + column));
      x = activated(job.activation, x);
      if (job.add != nullptr) x = hn::Add(x, load(job.add + row * job.add_stride + column));
      store(x, job.out + row * job.out_stride + column);
    }
  }
}

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
