#include "models/parakeet/samples.h"

#include <algorithm>
#include <array>

#include "audio/levels.h"
#include "models/parakeet/network.h"

namespace harken::parakeet {

std::vector<int> prepare(std::vector<float>& samples, bool shifted) {
  constexpr float silent_share = 1e-4F;  // Of the loudest hop's level.
  constexpr int shift = subsampling / 2;
  constexpr float emphasis = 0.97F;
  const std::vector<float> levels = audio::levels(samples, hop_samples);
  const float silent = levels.empty() ? 0 : silent_share * std::ranges::max(levels);
  std::vector<int> hops;
  size_t kept = 0;
  std::array<float, 1 + hop_samples> own{};  // The last sample that was kept, and then a hop.
  for (int hop = shifted ? shift : 0; hop < std::ssize(levels); ++hop) {
    if (levels[hop] <= silent) continue;
    hops.push_back(hop);
    const size_t first = size_t{hop_samples} * hop;
    const size_t count = std::min<size_t>(hop_samples, samples.size() - first);
    std::copy_n(&samples[first], count, &own[1]);
    for (size_t i = 0; i < count; ++i) samples[kept + i] = own[i + 1] - (emphasis * own[i]);
    own[0] = own[count];
    kept += count;
  }
  samples.resize(kept);
  return hops;
}

}  // namespace harken::parakeet
