#include "audio/levels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace harken::audio {
namespace {

// Separate partial sums let the compiler use vectors. If it unrolled the lanes first, it would take
// its vectors across rounds, and spend its time shuffling them.
template <class Term>
float sum(size_t count, Term term) {
  std::array<float, 16> parts{};
  size_t i = 0;
  for (; i + parts.size() <= count; i += parts.size()) {
#pragma GCC unroll 4
    for (size_t lane = 0; lane < parts.size(); ++lane) parts[lane] += term(i + lane);
  }
  for (; i < count; ++i) parts[0] += term(i);
  return std::accumulate(parts.begin(), parts.end(), 0.0F);
}

}  // namespace

bool make_finite(std::span<float> samples) {
  int broken = 0;
  for (float& sample : samples) {
    const bool sound = std::abs(sample) <= 0x1p31F;  // Room for floats on an integer scale.
    broken |= static_cast<int>(!sound), sample = sound ? sample : 0;
  }
  return broken == 0;
}

float dot(std::span<const float> a, std::span<const float> b) {
  return sum(a.size(), [&](size_t i) { return a[i] * b[i]; });
}

std::vector<float> levels(std::span<const float> samples, size_t hop) {
  std::vector<float> result;
  for (size_t first = 0; first < samples.size(); first += hop) {
    const auto part = samples.subspan(first, std::min(hop, samples.size() - first));
    const auto count = static_cast<float>(part.size());
    const float mean = sum(part.size(), [&](size_t i) { return part[i]; }) / count;
    const float energy =
        sum(part.size(), [&](size_t i) { return (part[i] - mean) * (part[i] - mean); });
    result.push_back(std::sqrt(energy / count));
  }
  return result;
}

float quantile(std::vector<float> values, double share) {
  if (values.empty()) return 0;
  const auto nth = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

}  // namespace harken::audio
