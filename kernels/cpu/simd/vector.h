// The vector vocabulary of one tier. The files in this folder are compiled once for each.
#pragma once

#include <hwy/highway.h>

#include "cpu/tiers/tables.h"

// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define HARKEN_UNROLL _Pragma("GCC unroll 24")

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> floats;
inline constexpr hn::ScalableTag<int32_t> ints;
using Floats = hn::Vec<decltype(floats)>;
using Ints = hn::Vec<decltype(ints)>;

inline constexpr int lanes = static_cast<int>(hn::MaxLanes(floats));
// With tile_rows rows of sums, this many vectors across fill 32 or 16 registers.
inline constexpr int panel_vectors = HWY_ARCH_X86 && lanes < 16 ? 2 : 4;
inline constexpr int panel = panel_vectors * lanes;
inline constexpr int chunk = chunk_words(panel);
inline constexpr int cache_line = 64;
inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float log2_e = 1.44269504F;

HWY_INLINE Floats splat(float value) { return hn::Set(floats, value); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(floats, from); }
HWY_INLINE void store(Floats values, float* to) { hn::StoreU(values, floats, to); }
HWY_INLINE Floats to_floats(Ints values) { return hn::ConvertTo(floats, values); }
HWY_INLINE float sum_of(Floats values) { return hn::GetLane(hn::SumOfLanes(floats, values)); }
HWY_INLINE float max_of(Floats values) { return hn::GetLane(hn::MaxOfLanes(floats, values)); }

HWY_INLINE Ints load_words(const void* from) {
  return hn::BitCast(ints,
                     hn::LoadU(hn::ScalableTag<uint8_t>(), static_cast<const uint8_t*>(from)));
}

HWY_INLINE Ints splat_word(const void* from) {
  int32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return hn::Set(ints, word);
}

// The address need not be inside an allocation. A locality of 2 means the second-level cache.
template <int Locality = 3>
HWY_INLINE void prefetch(const void* base, int64_t bytes) {
  __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<uintptr_t>(base) + bytes), 0,
                     Locality);
}

// Highway's own half conversions neither round to nearest nor keep infinities on every target.
HWY_INLINE Floats load(const uint16_t* from) {
#if !HWY_ARCH_X86
  return Floats(vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))));
#elif HWY_TARGET == HWY_AVX3
  return {
      _mm512_maskz_cvtph_ps(0xffff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)))};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)))};
#else
  const Ints bits = hn::PromoteTo(ints, hn::LoadU(hn::Rebind<uint16_t, decltype(ints)>(), from));
  const Ints size = hn::ShiftLeft<13>(hn::And(bits, hn::Set(ints, 0x7fff)));
  const Ints special = hn::VecFromMask(ints, hn::Gt(size, hn::Set(ints, 0x0f7fffff)));
  const Ints top = hn::Or(hn::ShiftLeft<31>(hn::ShiftRight<15>(bits)),
                          hn::And(special, hn::Set(ints, 0x7f800000)));
  return hn::Or(hn::Mul(hn::BitCast(floats, size), splat(0x1p112F)), hn::BitCast(floats, top));
#endif
}

HWY_INLINE void store(Floats values, uint16_t* to) {
#if !HWY_ARCH_X86
  vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(values.raw)));
#elif HWY_TARGET == HWY_AVX3
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm512_maskz_cvtps_ph(0xffff, values.raw, 0));
#elif HWY_TARGET == HWY_AVX2
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(values.raw, 0));
#else
  float wide[lanes];
  store(values, wide);
  for (int i = 0; i < lanes; ++i) to[i] = to_half(wide[i]);
#endif
}

// The first `count` elements, then `filler`.
template <class T>
HWY_INLINE Floats load_some(const T* from, int64_t count, T filler = 0) {
  if (count >= lanes) return load(from);
  T padded[lanes];
  std::fill_n(padded, lanes, filler);
  std::copy_n(from, count, padded);
  return load(padded);
}

template <class T>
HWY_INLINE void store_some(Floats values, T* to, int64_t count) {
  if (count >= lanes) return store(values, to);
  T padded[lanes];
  store(values, padded);
  std::copy_n(padded, count, to);
}

// max(x, floor), but NaN stays NaN.
HWY_INLINE Floats at_least(Floats x, float floor) {
#if HWY_ARCH_X86
  return hn::Max(splat(floor), x);
#else
  return Floats(vmaxq_f32(splat(floor).raw, x.raw));
#endif
}

// max(|a|, |b|) for a that is not negative. Compared as integers, NaN is the largest.
HWY_INLINE Ints larger_size(Ints a, Floats b) { return hn::Max(a, hn::BitCast(ints, hn::Abs(b))); }

// The lanes' largest size in every lane, and never so small that its inverse overflows.
HWY_INLINE Floats largest_size(Ints sizes) {
  return at_least(hn::BitCast(floats, hn::MaxOfLanes(ints, sizes)), 1e-24F);
}

// Rounds to the nearest integer, for |x| below 2^22.
HWY_INLINE Ints rounded_product(Floats x, Floats factor) {
  const Floats shifter = splat(0x1.8p23F);
  return hn::Sub(hn::BitCast(ints, hn::MulAdd(x, factor, shifter)), hn::BitCast(ints, shifter));
}

template <size_t Count>
HWY_INLINE Floats polynomial(Floats x, const float (&highest_first)[Count]) {
  Floats sum = splat(highest_first[0]);
  HARKEN_UNROLL
  for (size_t i = 1; i < Count; ++i) sum = hn::MulAdd(sum, x, splat(highest_first[i]));
  return sum;
}

// Minimax fits of 2^x on [-1/2, 1/2], with relative errors of 1e-7 and 1e-4.
inline constexpr float exp2_fine[] = {0.00132647425F, 0.009671518F, 0.0555073376F,
                                      0.24022242F,    0.693146978F, 1.0F};
inline constexpr float exp2_coarse[] = {0.0550091275F, 0.24221146F, 0.693282961F, 1.0F};

// 2^x for x below 127. It stops at 2^-80, so that products with it are not subnormal, and slow.
template <size_t Count>
HWY_INLINE Floats power_of_two(Floats x, const float (&fit)[Count]) {
  const Floats shifter = splat(0x1.8p23F + 127);
  const Floats bounded = at_least(x, -80);
  const Floats exponent = hn::Add(bounded, shifter);
  const Floats whole = hn::BitCast(floats, hn::ShiftLeft<23>(hn::BitCast(ints, exponent)));
  return hn::Mul(whole, polynomial(hn::Sub(bounded, hn::Sub(exponent, shifter)), fit));
}

HWY_INLINE Floats power_of_two(Floats x) { return power_of_two(x, exp2_fine); }
HWY_INLINE Floats exponential(Floats x) { return power_of_two(hn::Mul(x, splat(log2_e))); }

// x Phi(x) = max(x, 0) - |x| Phi(-|x|). The fit of log2 Phi(-|x|) leaves Phi within 5e-8.
HWY_INLINE Floats gelu(Floats x) {
  constexpr float log2_tail[] = {-9.96789248e-07F, 1.74123506e-05F, -8.4735768e-05F,
                                 -0.000368363815F, 0.0073395902F,   -0.0526636457F,
                                 -0.459162556F,    -1.15110918F,    -1.0F};
  const Floats size = hn::Min(hn::Abs(x), splat(7));
  return hn::NegMulAdd(size, power_of_two(polynomial(size, log2_tail)), at_least(x, 0));
}

HWY_INLINE Floats activated(Activation activation, Floats x) {
  if (activation == Activation::none) return x;
  if (activation == Activation::gelu) return gelu(x);
  if (activation == Activation::relu) return at_least(x, 0);
  const Floats divisor = hn::Add(splat(1), power_of_two(hn::Mul(at_least(x, -50), splat(-log2_e))));
  return hn::Div(activation == Activation::silu ? x : splat(1), divisor);
}

// Calls Tile::run<rows>(arguments...) for `rows` from 1 to tile_rows.
template <class Tile, int Rows = tile_rows, class... Arguments>
HWY_INLINE void run_tile(int rows, const Arguments&... arguments) {
  if (rows >= Rows) return Tile::template run<Rows>(arguments...);
  if constexpr (Rows > 1) run_tile<Tile, Rows - 1>(rows, arguments...);
}

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
