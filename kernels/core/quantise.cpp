#include "core/quantise.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "core/require.h"
#include "core/wide_loops.h"
#include "harken/kernels/half.h"

namespace harken::kernels {
namespace {

// Adding 1.5 * 2^23 leaves the rounded value in the low bits. Unlike a library call, and unlike
// clamping floats, this vectorises well on every instruction set.
int32_t nearest_within(float value, int32_t low, int32_t high) {
  constexpr float shift = 0x1.8p23F;
  constexpr auto zero = std::bit_cast<int32_t>(shift);
  return std::min(std::max(std::bit_cast<int32_t>(value + shift), zero + low), zero + high) - zero;
}

// Magnitudes order as their bits do, and NaN sorts above them all.
float largest_magnitude(std::span<const float> row) {
  int32_t bits = 0;
  for (const float value : row) bits = std::max(bits, std::bit_cast<int32_t>(value) & 0x7fffffff);
  return std::bit_cast<float>(bits);
}

// Finite even for a scale of zero.
float inverse_of(float scale) { return 1 / (scale + std::numeric_limits<float>::min()); }

// Several groups are searched side by side, one in each lane, so that no sum crosses lanes.
constexpr int lanes = 8;
using Lanes = std::array<float, lanes>;

struct Groups {
  int size = 0;
  std::array<Lanes, int4_group> values{};  // Less their mean.
  Lanes mean{}, low{}, high{};
};

// The sixteen values level * scale + offset.
struct Grids {
  Lanes scale{}, offset{};
  Lanes gain{};  // How much of the group's variance they explain.
};

int32_t level_of(float value, float offset, float inverse_scale) {
  return nearest_within((value - offset) * inverse_scale, 0, 15);
}

// `row` is at most `lanes` groups of `size` values.
Groups centred_groups(std::span<const float> row, int size) {
  Groups groups{.size = size};
  for (size_t lane = 0; lane < row.size() / size; ++lane) {
    for (int i = 0; i < size; ++i) groups.values[i][lane] = row[(lane * size) + i];
  }
  for (int i = 0; i < size; ++i) {
    for (int lane = 0; lane < lanes; ++lane) groups.mean[lane] += groups.values[i][lane];
  }
  for (float& mean : groups.mean) mean /= static_cast<float>(size);
  for (int i = 0; i < size; ++i) {
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) {
      const float value = groups.values[i][lane] -= groups.mean[lane];
      groups.low[lane] = value < groups.low[lane] ? value : groups.low[lane];
      groups.high[lane] = value > groups.high[lane] ? value : groups.high[lane];
    }
  }
  return groups;
}

// Gives each value its level on `grids`, fits a line through them, and keeps it where it is best.
void refit(const Groups& groups, const Grids& grids, Grids& best) {
  Lanes inverse;
  for (int lane = 0; lane < lanes; ++lane) inverse[lane] = inverse_of(grids.scale[lane]);
  Lanes levels{};
  Lanes squares{};
  Lanes products{};
  for (int i = 0; i < groups.size; ++i) {
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) {
      const auto level =
          static_cast<float>(level_of(groups.values[i][lane], grids.offset[lane], inverse[lane]));
      levels[lane] += level;
      squares[lane] += level * level;
      products[lane] += level * groups.values[i][lane];
    }
  }
#pragma omp simd
  for (int lane = 0; lane < lanes; ++lane) {
    const float mean = levels[lane] / static_cast<float>(groups.size);
    const float spread = squares[lane] - (levels[lane] * mean);
    const float scale = products[lane] / (spread + 0x1p-10F);  // The levels may all be equal.
    const bool better = scale * products[lane] > best.gain[lane];
    best.scale[lane] = better ? scale : best.scale[lane];
    best.offset[lane] = better ? -scale * mean : best.offset[lane];
    best.gain[lane] = better ? scale * products[lane] : best.gain[lane];
  }
}

// Tries grids that clip each end of the range by part of a step, and polishes the best.
Grids search_grids(const Groups& groups) {
  Grids best;
  for (const float below : {-0.2F, 0.1F, 0.4F}) {
    for (const float above : {-0.2F, 0.1F, 0.4F}) {
      Grids grids;
      for (int lane = 0; lane < lanes; ++lane) {
        const float step = (groups.high[lane] - groups.low[lane]) * (1.0F / 15);
        grids.scale[lane] = step * (1 - ((below + above) / 15));
        grids.offset[lane] = groups.low[lane] + (below * step);
      }
      refit(groups, grids, best);
    }
  }
  refit(groups, Grids(best), best);
  for (int lane = 0; lane < lanes; ++lane) {
    best.scale[lane] = from_half(to_half(best.scale[lane]));
    best.offset[lane] = from_half(to_half(best.offset[lane] + groups.mean[lane]));
  }
  return best;
}

void write_nibbles(std::span<const float> group, float scale, float offset, std::byte* out) {
  const float inverse = inverse_of(scale);
  std::array<int32_t, int4_group> levels{};
  for (size_t i = 0; i < group.size(); ++i) {
    levels[i] = level_of(group[i], offset, inverse);
  }
  std::array<std::byte, int4_group / 2> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::byte>(levels[2 * i] | (levels[(2 * i) + 1] << 4));
  }
  std::copy_n(bytes.begin(), (group.size() + 1) / 2, out);
}

void write_groups(std::span<const float> row, std::byte* out, float* scales, float* offsets) {
  for (size_t first = 0; first < row.size();) {
    // A short last group is searched alone.
    const auto size = static_cast<int>(std::min<size_t>(int4_group, row.size() - first));
    const size_t count = std::min<size_t>(lanes, (row.size() - first) / size);
    const Grids grids = search_grids(centred_groups(row.subspan(first, count * size), size));
    for (size_t lane = 0; lane < count; ++lane, first += size) {
      scales[first / int4_group] = grids.scale[lane];
      offsets[first / int4_group] = grids.offset[lane];
      write_nibbles(row.subspan(first, size), grids.scale[lane], grids.offset[lane],
                    out + (first / 2));
    }
  }
}

float write_bytes(std::span<const float> row, float largest, std::byte* out) {
  const float scale = largest / 127;
  const float inverse = inverse_of(scale);
  for (size_t i = 0; i < row.size(); ++i) {
    out[i] = static_cast<std::byte>(nearest_within(row[i] * inverse, -127, 127));
  }
  return scale;
}

float checked_magnitude(std::span<const float> row, float limit, WeightFormat format) {
  float largest = 0;
  run_wide([&] { largest = largest_magnitude(row); });
  require(largest <= limit, "convert", "a weight of {} cannot be stored as {}", largest,
          name_of(format));
  return largest;
}

}  // namespace

float quantise_int8(std::span<const float> row, std::byte* out) {
  const float largest =
      checked_magnitude(row, std::numeric_limits<float>::max(), WeightFormat::int8);
  float scale = 0;
  run_wide([&] { scale = write_bytes(row, largest, out); });
  return scale;
}

void quantise_int4(std::span<const float> row, std::byte* out, float* scales, float* offsets) {
  checked_magnitude(row, 32768, WeightFormat::int4);  // Offsets are f16.
  run_wide([&] { write_groups(row, out, scales, offsets); });
}

}  // namespace harken::kernels
