#include "audio/downmix.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "audio/levels.h"

namespace harken {
namespace {

constexpr float alike = 0.8F;     // Channels so correlated carry the same sound.
constexpr float opposed = -0.3F;  // Below this, adding them loses more than subtracting.
constexpr float faint = 0.05F;    // A channel with this share of the voice's energy cannot mask it.
constexpr float sure_speech = 0.7F;
constexpr float no_speech = 0.3F;
constexpr size_t fade_samples = 320;

size_t largest(const std::vector<float>& values) {
  return std::ranges::max_element(values) - values.begin();
}

}  // namespace

void Downmix::choose_weights(const Channels& channels) {
  const size_t count = channels.size();
  std::vector<float> energy(count);
  for (size_t i = 0; i < count; ++i) energy[i] = dot(channels[i], channels[i]);
  const auto correlation = [&](size_t a, size_t b) {
    const float scale = std::sqrt(energy[a]) * std::sqrt(energy[b]);
    return scale > 0 ? dot(channels[a], channels[b]) / scale : 1;
  };

  size_t voice = largest(energy);
  bool differ = false;
  for (size_t i = 0; i < count; ++i) differ |= std::abs(correlation(i, voice)) < alike;
  std::vector<float> peak(count, 1);
  if (differ) {
    std::vector<float> total(count);
    for (size_t i = 0; i < count; ++i) {
      const std::vector<float> speech = detectors_[i].run(channels[i]);
      peak[i] = std::ranges::max(speech);
      total[i] = std::accumulate(speech.begin(), speech.end(), 0.0F);
    }
    voice = largest(total);
    if (peak[voice] < sure_speech) return;
  }

  // The voice keeps its sign, so that the mix does not flip between blocks.
  const float weight = std::copysign(0.5F, weights_[voice]);
  for (size_t i = 0; i < count; ++i) {
    const bool masks = peak[i] < no_speech && energy[i] > faint * energy[voice];
    weights_[i] = masks ? 0 : correlation(i, voice) < opposed ? -weight : weight;
  }
}

std::vector<float> Downmix::mix(const Channels& channels) {
  std::vector<float> mixed(channels[0].size());
  if (mixed.empty()) return mixed;
  std::vector<float> before = weights_;
  detectors_.resize(channels.size());
  weights_.resize(channels.size(), 0.5F);
  choose_weights(channels);
  if (before.empty()) before = weights_;

  const size_t fade = std::min(fade_samples, mixed.size());
  for (size_t channel = 0; channel < channels.size(); ++channel) {
    const std::vector<float>& samples = channels[channel];
    const float weight = weights_[channel];
    for (size_t i = 0; i < fade; ++i) {
      const float along = static_cast<float>(i) / fade_samples;
      mixed[i] += std::lerp(before[channel], weight, along) * samples[i];
    }
    for (size_t i = fade; i < mixed.size(); ++i) mixed[i] += weight * samples[i];
  }
  return mixed;
}

}  // namespace harken
