#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace harken::kernels {

// From the widest to the narrowest.
enum class WeightFormat { f32, f16, int8, int4 };

struct FormatTraits {
  const char* name;
  int bits;        // For one weight.
  bool quantised;  // Whether its weights are integers with scales.
};

inline constexpr std::array<FormatTraits, 4> format_traits{
    {{"f32", 32, false}, {"f16", 16, false}, {"int8", 8, true}, {"int4", 4, true}}};

constexpr const FormatTraits& traits_of(WeightFormat format) {
  return format_traits.at(static_cast<size_t>(format));
}

// A row-major weight matrix in host memory: one row per output, one column per input.
//
// A quantised weight is q * scale + offset. For int8, q is signed, -128 to 127. For int4, q is
// unsigned, 0 to 15, the even column in the low nibble, and each row starts on a new byte.
// Scales and offsets are [rows, groups()]. Those of groups are rounded to f16 when packed;
// those of whole rows stay f32.
struct HostMatrix {
  WeightFormat format = WeightFormat::f32;
  int64_t rows = 0;
  int64_t columns = 0;
  std::span<const std::byte> data;  // Need not be aligned.
  int group = 0;                    // Columns per scale: 32, 64 or 128; 0 for the whole row.
  std::span<const float> scales;
  std::span<const float> offsets;     // Empty means zero.
  std::shared_ptr<const void> owner;  // Optional: keeps the spans alive.
  // Not zero when Device::reorder has shuffled `data`. Only Device::pack can then read it.
  int order = 0;

  [[nodiscard]] bool quantised() const { return traits_of(format).quantised; }
  [[nodiscard]] int64_t groups() const { return group == 0 ? 1 : (columns + group - 1) / group; }
  [[nodiscard]] size_t row_bytes() const { return ((columns * traits_of(format).bits) + 7) / 8; }
  [[nodiscard]] HostMatrix band(int64_t first_row, int64_t count) const;
  void decode_row(int64_t row, std::span<float> out) const;
};

// Re-encodes a matrix; one that is already in `format` is returned as it is. int8 gets one scale
// a row and q within -127 to 127. int4 gets a scale and an offset per 32 columns, searched for the
// least squared error.
HostMatrix convert(const HostMatrix& matrix, WeightFormat format);

// The 8-bit numbers that both operands of a product may be rounded to. fp8 is E4M3.
enum class Rounding { none, int8, fp8 };

class Panels;

// A weight matrix on a device, in that back end's own layout. Copies share the memory.
struct PackedMatrix {
  WeightFormat format = WeightFormat::f32;
  int64_t rows = 0;
  int64_t columns = 0;
  // Consecutive runs of rows. There are several only where one would exceed the device's limits.
  std::vector<std::shared_ptr<const Panels>> bands;
  Rounding rounding = Rounding::none;  // As given to Device::pack_rounded.
};

}  // namespace harken::kernels
