// Between floats and 8-bit levels, four to a word.
#pragma once

#include "cuda/device/elements.cuh"

namespace harken::kernels::cuda {

inline constexpr float top_level = 127;

// What takes the largest magnitude to `top`; finite even for a peak of zero.
INLINE float factor_for(float peak, float top = top_level) { return top / fmaxf(peak, 1e-30F); }

// Adding 1.5 * 2^23 leaves the rounded value in the low bits.
INLINE uint32_t pack_levels(const float* values, float factor) {
  const auto level = [&](int i) { return __float_as_uint(fmaf(values[i], factor, 0x1.8p23F)); };
  return __byte_perm(__byte_perm(level(0), level(1), 0x40), __byte_perm(level(2), level(3), 0x40),
                     0x5410);
}

// The levels in bytes 0 and 2 of a word, as f16. Each is set into the low bits of 1,024 + 128.
INLINE uint32_t even_levels(uint32_t word) {
  constexpr uint32_t offset = 0x64806480;
  asm("lop3.b32 %0, %0, 0x00ff00ff, %1, 0x6a;" : "+r"(word) : "r"(offset));  // (a & b) ^ c
  return bits_of(__hsub2(halves_of(word), halves_of(offset)));
}

INLINE uint32_t odd_levels(uint32_t word) { return even_levels(word >> 8); }

// This lane's f16 beside that of the next.
INLINE uint32_t with_next_lane(uint16_t half) {
  return half | __shfl_down_sync(all_lanes, uint32_t{half}, 1) << 16;
}

INLINE uint32_t multiply_halves(uint32_t a, uint32_t b) {
  return bits_of(__hmul2(halves_of(a), halves_of(b)));
}

// As load_once, for 8 bytes.
INLINE uint2 load_pair_once(const uint2* pointer) {
  uint2 value;
  asm volatile("ld.global.nc.L1::no_allocate.L2::128B.v2.u32 {%0, %1}, [%2];"
               : "=r"(value.x), "=r"(value.y)
               : "l"(pointer));
  return value;
}

// Magnitudes order as their bits do, and NaN sorts above them all.
template <int Lanes = warp_size>
INLINE float lane_peak(float value) {
  int bits = __float_as_int(value) & 0x7fffffff;
#pragma unroll
  for (int d = 1; d < Lanes; d *= 2) bits = max(bits, __shfl_xor_sync(all_lanes, bits, d));
  return __int_as_float(bits);
}

}  // namespace harken::kernels::cuda
