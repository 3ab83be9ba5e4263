// IEEE 754 half precision on the host, as bit patterns.
#pragma once

#include <bit>
#include <cstdint>

namespace harken::kernels {

inline float from_half(uint16_t half) {
  const uint32_t sign = (half & 0x8000U) << 16;
  const uint32_t shifted = (half & 0x7fffU) << 13;
  // A subnormal gets a leading one and loses it again, so no slow f32 subnormal is ever formed.
  const auto subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(shifted + 0x38800000U) - 0x1p-14F);
  const uint32_t finite = shifted < 0x00800000U ? subnormal : shifted + 0x38000000U;
  return std::bit_cast<float>(sign | (shifted >= 0x0f800000U ? shifted | 0x7f800000U : finite));
}

// Rounds to nearest, ties to even.
inline uint16_t to_half(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t size = bits & 0x7fffffffU;
  // Adding one half leaves a subnormal's digits, already rounded, at the bottom of the mantissa.
  const uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3f000000U;
  const uint32_t normal = (size - 0x38000000U + 0xfffU + ((size >> 13) & 1U)) >> 13;
  const uint32_t special = size > 0x7f800000U ? 0x7e00U : 0x7c00U;
  const uint32_t finite = size < 0x38800000U ? subnormal : normal;
  return static_cast<uint16_t>(((bits >> 16) & 0x8000U) | (size >= 0x47800000U ? special : finite));
}

}  // namespace harken::kernels
