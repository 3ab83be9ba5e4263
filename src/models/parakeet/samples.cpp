#include "models/parakeet/samples.h"

#include <algorithm>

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
  float previous = 0;
  for (int hop = shifted ? shift : 0; hop < std::ssize(levels); ++hop) {
    if (levels[hop] <= silent) continue;
    hops.push_back(hop);
    const size_t end = std::min<size_t>((hop + 1) * hop_samples, samples.size());
    for (size_t i = size_t{hop_samples} * hop; i < end; ++i) {
      const float sample = samples[i];
      samples[kept++] = sample - (emphasis * previous);
      previous = sample;
    }
  }
  samples.resize(kept);
  return hops;
}

}  // namespace harken::parakeet
