// The integer multiply-adds, which Highway lacks. Each 32-bit lane takes four bytes or two shorts.
//
// On x86 the weights are unsigned bytes and the activations signed. These are written in assembly
// because GCC otherwise copies and spills the sums, and needs no further target switched on.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

inline constexpr bool has_dot_instruction = HARKEN_DOT_INSTRUCTION;
inline constexpr int weight_bias = HWY_ARCH_X86 ? 128 : 0;

#if !HWY_ARCH_X86

HWY_INLINE Ints add_byte_products(Ints sum, Ints weights, Ints a) {
  const int8x16_t left = vreinterpretq_s8_s32(weights.raw);
  const int8x16_t right = vreinterpretq_s8_s32(a.raw);
#if HARKEN_DOT_INSTRUCTION
  return Ints(vdotq_s32(sum.raw, left, right));
#else
  // Activations are never -128, so a pair of products fits 16 bits.
  const int16x8_t low = vmull_s8(vget_low_s8(left), vget_low_s8(right));
  return Ints(vpadalq_s16(sum.raw, vpaddq_s16(low, vmull_high_s8(left, right))));
#endif
}

#elif HARKEN_DOT_INSTRUCTION

#if HWY_TARGET == HWY_AVX3
#define HARKEN_ENCODING ""
#else
#define HARKEN_ENCODING "%{vex%} "
#endif

HWY_INLINE Ints add_byte_products(Ints sum, Ints weights, Ints a) {
  asm(HARKEN_ENCODING "vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(weights.raw), "v"(a.raw));
  return sum;
}

HWY_INLINE Ints add_short_products(Ints sum, Ints a, Ints b) {
  asm(HARKEN_ENCODING "vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}

#else

// sum = ADD(sum, MULTIPLY(a, b)), with one spare register.
#if HWY_TARGET == HWY_SSSE3
#define HARKEN_MULTIPLY(name) "movdqa %2, %1\n\t" name " %3, %1\n\t"
#define HARKEN_WIDEN "pmaddwd %4, %1\n\t"
#define HARKEN_ADD(name) name " %1, %0"
#else
#define HARKEN_MULTIPLY(name) "v" name " %3, %2, %1\n\t"
#define HARKEN_WIDEN "vpmaddwd %4, %1, %1\n\t"
#define HARKEN_ADD(name) "v" name " %1, %0, %0"
#endif

// Each half of a lane sums its two products in 16 bits, wrapping.
HWY_INLINE Ints add_byte_pairs(Ints sum, Ints weights, Ints a) {
  Ints spare;
  asm(HARKEN_MULTIPLY("pmaddubsw") HARKEN_ADD("paddw")
      : "+v"(sum.raw), "=&v"(spare.raw)
      : "v"(weights.raw), "v"(a.raw));
  return sum;
}

HWY_INLINE Ints add_short_products(Ints sum, Ints a, Ints b) {
  Ints spare;
  asm(HARKEN_MULTIPLY("pmaddwd") HARKEN_ADD("paddd")
      : "+v"(sum.raw), "=&v"(spare.raw)
      : "v"(a.raw), "v"(b.raw));
  return sum;
}

alignas(cache_line) inline constexpr int32_t short_ones[max_lanes] = {
    0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001,
    0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001};

HWY_INLINE Ints add_byte_products(Ints sum, Ints weights, Ints a) {
  Ints spare;
  asm(HARKEN_MULTIPLY("pmaddubsw") HARKEN_WIDEN HARKEN_ADD("paddd")
      : "+v"(sum.raw), "=&v"(spare.raw)
#if HWY_TARGET == HWY_AVX3
      : "v"(weights.raw), "v"(a.raw), "v"(hn::Set(ints, short_ones[0]).raw));
#else
      : "v"(weights.raw), "v"(a.raw), "m"(short_ones));  // No register is left for them.
#endif
  return sum;
}

HWY_INLINE Ints add_halves(Ints sums) {
#if HWY_TARGET == HWY_SSSE3
  asm("pmaddwd %1, %0" : "+v"(sums.raw) : "v"(hn::Set(ints, short_ones[0]).raw));
#else
  asm("vpmaddwd %1, %0, %0" : "+v"(sums.raw) : "v"(hn::Set(ints, short_ones[0]).raw));
#endif
  return sums;
}

#endif

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
