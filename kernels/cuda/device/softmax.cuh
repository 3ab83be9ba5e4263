// Online softmax on scores in the layout of `mma`.
#pragma once

#include "cuda/device/tiles.cuh"

namespace harken::kernels::cuda {

// Scores are divided by 8, and exponentials are taken in base 2.
inline constexpr float score_scale = 1.44269504F / 8;
// Below any score, yet finite, so that the difference of two is never a NaN.
inline constexpr float no_score = -1e30F;

// The weights of keys 16 k to 16 k + 15, as the first operand of a product.
template <int Tiles>
INLINE void pack_weights(const float (&weights)[Tiles][4], int k, uint32_t (&to)[4]) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    to[i] = pack_halves(weights[2 * k + i / 2][i % 2 * 2], weights[2 * k + i / 2][i % 2 * 2 + 1]);
  }
}

// The state of a lane's two rows. Four lanes share each row.
struct Softmax {
  float peak[2] = {no_score, no_score};  // Scaled.
  float total[2] = {0, 0};               // This lane's share.
  float shrink[2];                       // What the last update did to earlier weights.

  // Turns scores into weights, in place.
  template <int Tiles>
  INLINE void update(float (&scores)[Tiles][4]) {
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      float left = scores[0][2 * h], right = scores[0][2 * h + 1];
#pragma unroll
      for (int t = 1; t < Tiles; ++t) {
        left = fmaxf(left, scores[t][2 * h]);
        right = fmaxf(right, scores[t][2 * h + 1]);
      }
      const float top = fmaxf(peak[h], lane_max<4>(fmaxf(left, right)) * score_scale);
      shrink[h] = fast_exp2(peak[h] - top);
      peak[h] = top;
      total[h] *= shrink[h];
    }
#pragma unroll
    for (int i = 0; i < Tiles * 4; ++i) {
      float& score = scores[i / 4][i % 4];
      score = fast_exp2(fmaf(score, score_scale, -peak[i % 4 / 2]));
      total[i % 4 / 2] += score;
    }
  }

  // Weighs scores against the peaks as they are, which spares finding new ones and rescaling the
  // sums. Fails, for the whole warp, if a weight would be too large for f16.
  template <int Tiles>
  INLINE bool try_weigh(const float (&scores)[Tiles][4], uint32_t (&weights)[Tiles / 2][4]) {
#pragma unroll
    for (int i = 0; i < Tiles * 2; ++i) {
      const auto weight = [&](int column) {
        return fast_exp2(fmaf(scores[i / 2][i % 2 * 2 + column], score_scale, -peak[i % 2]));
      };
      weights[i / 4][i % 4] = pack_halves(weight(0), weight(1));
    }
    // Eight pairs at a time are summed in f16, which halves the instructions.
    float added[2] = {};
#pragma unroll
    for (int i = 0; i < Tiles / 4; ++i) {
      const auto two = [&](int k) {
        const uint32_t* own = weights[i / 2 * 4 + k] + i % 2;
        return __hadd2(halves_of(own[0]), halves_of(own[2]));
      };
      const float2 sum = __half22float2(__hadd2(__hadd2(two(0), two(1)), __hadd2(two(2), two(3))));
      added[i % 2] += sum.x + sum.y;
    }
    if (!__all_sync(all_lanes, added[0] + added[1] < 0x1p15F)) return false;
    total[0] += added[0];
    total[1] += added[1];
    return true;
  }

  // Weighs scores against new peaks.
  template <int Tiles>
  INLINE void weigh(float (&scores)[Tiles][4], uint32_t (&weights)[Tiles / 2][4],
                    float (&sums)[8][4]) {
    update(scores);
    rescale(sums);
#pragma unroll
    for (int k = 0; k < Tiles / 2; ++k) pack_weights(scores, k, weights[k]);
  }

  INLINE void rescale(float (&sums)[8][4]) const {
#pragma unroll
    for (int i = 0; i < 32; ++i) sums[i / 4][i % 4] *= shrink[i % 4 / 2];
  }

  // After this, `rescale` divides by each row's total weight.
  INLINE void prepare_division() {
#pragma unroll
    for (int h = 0; h < 2; ++h) shrink[h] = __frcp_rn(lane_sum<4>(total[h]));
  }

  // Normalises and stores the 16 rows of a warp, those from `row` on that exist.
  INLINE void finish(const AttentionParameters& p, int clip, int head, int row,
                     float (&sums)[8][4]) {
    prepare_division();
    rescale(sums);
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const int mine = row + h * 8 + lane_index() / 4;
      HalfRow(sums, h).store(
          static_cast<__half*>(p.out.data) + offset_of(p.out, 0, clip, mine, 0) + head * head_size,
          mine < p.queries ? head_size : 0);
    }
  }
};

// Hides all but the first `count` keys.
template <int Tiles>
INLINE void mask_scores(float (&scores)[Tiles][4], int count) {
  if (count >= Tiles * 8) return;
  const int left = count - lane_index() % 4 * 2;
#pragma unroll
  for (int i = 0; i < Tiles * 4; ++i) {
    if (i / 4 * 8 + i % 2 >= left) scores[i / 4][i % 4] = -INFINITY;
  }
}

}  // namespace harken::kernels::cuda
