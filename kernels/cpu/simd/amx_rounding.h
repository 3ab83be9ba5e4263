// Rounds a row of activations for AMX, whose sums are only quick to form under one scale.
//
// That scale suits the row's usual peaks rather than its largest value, so an outlier costs the
// other values little. The few values beyond it become 16-bit numbers, and their high bytes are
// listed for the vector units to multiply.
#pragma once

#include "cpu/simd/amx.h"
#include "cpu/simd/dot.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

class AmxRounding {
 public:
  static void round(const float* values, const RoundedRows& given, NextRow next) {
    const RoundedRows to = given;  // A copy, which the stores cannot alias.
    float size = usual_peak(values, to.depth);
    if (!(size < infinity)) {
      *to.notes = {.scale = std::numeric_limits<float>::quiet_NaN()};
      return;
    }
    while (!try_size(values, size, to, next)) size *= 1.5F;
  }

 private:
  static constexpr int piece_groups = 20;  // Each lane gives a peak for this many groups at most.
  static constexpr float margin = 1.1F;    // More leaves fewer outliers, and rounds more coarsely.

  // A little over the mean of the peaks, and large enough for every value to fit 16 bits.
  static HWY_INLINE float usual_peak(const float* values, int depth) {
    const int groups = depth / byte_group;
    const int pieces = (groups + piece_groups - 1) / piece_groups;
    const Floats share = splat(margin / static_cast<float>(pieces * lanes));
    Floats mean = hn::Zero(floats);
    Ints largest = hn::Zero(ints);
    for (int piece = 0; piece < pieces; ++piece) {
      Ints peaks = hn::Zero(ints);
      const int end = groups * (piece + 1) / pieces * byte_group;
      for (int i = groups * piece / pieces * byte_group; i < end; i += lanes)
        peaks = larger_size(peaks, load(values + i));
      mean = hn::MulAdd(hn::BitCast(floats, peaks), share, mean);
      largest = hn::Max(largest, peaks);
    }
    return std::max(sum_of(mean), std::max(hn::GetLane(largest_size(largest)) / 128, 1e-24F));
  }

  // Maps `size` to 127. False if that leaves more outliers than there is room for.
  static HWY_INLINE bool try_size(const float* values, float size, const RoundedRows& to,
                                  NextRow next) {
    const Floats factor = splat(127 / size);
    Ints sums = hn::Zero(ints);
    int32_t count = 0;
    for (int k = 0; k < to.depth; k += byte_group) {
      alignas(cache_line) int32_t numbers[byte_group];
      uint64_t wide = 0;
      for (int i = 0; i < next.element_bytes; ++i)
        prefetch<2>(next.start, k * next.element_bytes + i * cache_line);
      if (next.element_bytes != 0) amx::own_line(to.bytes + k * to.height + byte_group);
      HARKEN_UNROLL
      for (int i = 0; i < byte_group; i += lanes) {
        const Ints q = rounded_product(load(values + k + i), factor);
        hn::Store(q, ints, numbers + i);
        _mm_storeu_si128(reinterpret_cast<__m128i*>(to.bytes + k * to.height + i),
                         _mm512_maskz_cvtepi32_epi8(0xffff, q.raw));
        wide |= uint64_t{hn::Gt(hn::Abs(q), hn::Set(ints, 127)).raw} << i;
        sums = hn::Add(sums, q);
      }
      for (; wide != 0; wide &= wide - 1) {
        if (count == RoundedRows::room(to.depth)) return false;
        const int i = std::countr_zero(wide);
        const uint32_t high = (numbers[i] + 128) >> 8 & 0xff;
        to.outliers[count++] = {.word = (k + i) / 4, .high = high << i % 4 * 8};
      }
    }
    const int32_t sum = hn::GetLane(hn::SumOfLanes(ints, sums));
    const float scale = size / 127;
    *to.notes = {.scale = scale,
                 .sum = scale * static_cast<float>(sum),
                 .start = -weight_bias * sum,
                 .outliers = count};
    return true;
  }
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
