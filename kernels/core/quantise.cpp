#include "core/quantise.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/require.h"
#include "harken/kernels/half.h"

namespace harken::kernels {
namespace {

// Rounds to nearest without a library call, so that loops vectorise on every instruction set.
float nearest(float value) { return (value + 0x1.8p23F) - 0x1.8p23F; }

// Magnitudes order as their bits do, and NaN sorts above them all.
float largest_magnitude(std::span<const float> row) {
  int32_t bits = 0;
  for (const float value : row) bits = std::max(bits, std::bit_cast<int32_t>(value) & 0x7fffffff);
  return std::bit_cast<float>(bits);
}

float inverse_or_zero(float scale) {
  return scale >= std::numeric_limits<float>::min() ? 1 / scale : 0;
}

// The sixteen values level * scale + offset.
struct Grid {
  float scale = 0;
  float offset = 0;
  float error = std::numeric_limits<float>::infinity();  // Squared, less a constant of the group.
};

float level_of(float value, float offset, float inverse_scale) {
  const float level = (value - offset) * inverse_scale;
  const float floored = level > 0 ? level : 0;
  return nearest(floored < 15 ? floored : 15);
}

// Gives each value its level on `grid`, then fits a line through them. The values sum to zero.
Grid refit(std::span<const float> values, const Grid& grid) {
  const float inverse = inverse_or_zero(grid.scale);
  const float* data = values.data();
  const auto count = static_cast<int>(values.size());
  float levels = 0;
  float squares = 0;
  float products = 0;
#pragma omp simd reduction(+ : levels, squares, products)
  for (int i = 0; i < count; ++i) {
    const float level = level_of(data[i], grid.offset, inverse);
    levels += level;
    squares += level * level;
    products += level * data[i];
  }
  const float mean = levels / static_cast<float>(count);
  const float spread = squares - (levels * mean);
  const float scale = spread > 0 ? products / spread : 0;
  return {.scale = scale, .offset = -scale * mean, .error = -scale * products};
}

// Tries grids that clip each end of the range by part of a step, and polishes the best.
Grid search_grid(std::span<const float> group) {
  float mean = 0;
  float low = group[0];
  float high = group[0];
  for (const float value : group) {
    mean += value;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  mean /= static_cast<float>(group.size());
  std::array<float, int4_group> storage{};
  for (size_t i = 0; i < group.size(); ++i) storage[i] = group[i] - mean;
  const std::span<const float> centred(storage.data(), group.size());

  const float step = (high - low) / 15;
  Grid best;
  for (const float below : {-0.2F, 0.1F, 0.4F}) {
    for (const float above : {-0.2F, 0.1F, 0.4F}) {
      const Grid fitted = refit(centred, {.scale = step * (15 - below - above) / 15,
                                          .offset = low - mean + (below * step)});
      if (fitted.error < best.error) best = fitted;
    }
  }
  best = refit(centred, best);
  return {.scale = from_half(to_half(best.scale)),
          .offset = from_half(to_half(best.offset + mean))};
}

}  // namespace

float quantise_int8(std::span<const float> row, std::byte* out) {
  const float largest = largest_magnitude(row);
  require(std::isfinite(largest), "convert", "a weight of {} cannot be stored as int8", largest);
  const float scale = largest / 127;
  const float inverse = inverse_or_zero(scale);
  for (size_t i = 0; i < row.size(); ++i) {
    out[i] = static_cast<std::byte>(static_cast<int32_t>(nearest(row[i] * inverse)));
  }
  return scale;
}

void quantise_int4(std::span<const float> row, std::byte* out, float* scales, float* offsets) {
  const float largest = largest_magnitude(row);
  require(largest <= 32768, "convert", "a weight of {} cannot be stored as int4", largest);
  for (size_t first = 0; first < row.size(); first += int4_group) {
    const auto group = row.subspan(first, std::min<size_t>(int4_group, row.size() - first));
    const Grid grid = search_grid(group);
    scales[first / int4_group] = grid.scale;
    offsets[first / int4_group] = grid.offset;
    const float inverse = inverse_or_zero(grid.scale);
    std::array<int32_t, int4_group> levels{};
    for (size_t i = 0; i < group.size(); ++i) {
      levels[i] = static_cast<int32_t>(level_of(group[i], grid.offset, inverse));
    }
    for (size_t i = 0; i < group.size(); i += 2) {
      out[(first + i) / 2] = static_cast<std::byte>(levels[i] | (levels[i + 1] << 4));
    }
  }
}

}  // namespace harken::kernels
