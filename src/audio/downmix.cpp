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
constexpr double fade_seconds = 0.02;
constexpr double block_seconds = 4;
constexpr size_t most_held = size_t{1} << 22;

size_t largest(const std::vector<float>& values) {
  return std::ranges::max_element(values) - values.begin();
}

// The channels at `sample_rate`, by plain averaging. That is good enough to judge them by, and
// lets the costly resampler run on one channel only.
Channels sketch(const DecodedBlock& block) {
  const size_t stride = block.channels;
  const size_t frames = block.samples.size() / stride;
  const size_t step = (size_t{1} << 16) * block.rate / sample_rate;
  const size_t width = std::clamp<size_t>((step + (1 << 15)) >> 16, 1, frames);
  const size_t length = ((frames - width) << 16) / step + 1;
  Channels channels(stride, std::vector<float>(length));
  for (size_t channel = 0; channel < stride; ++channel) {
    for (size_t tap = 0; tap < width; ++tap) {
      const float* from = block.samples.data() + tap * stride + channel;
      float* to = channels[channel].data();
      for (size_t i = 0; i < length; ++i) to[i] += from[(i * step >> 16) * stride];
    }
  }
  return channels;
}

}  // namespace

void Downmix::choose_weights(const Channels& channels) {
  const size_t count = channels.size();
  std::vector<float> energy(count);
  for (size_t i = 0; i < count; ++i) energy[i] = dot(channels[i], channels[i]);
  const auto correlation = [&](size_t a, size_t b) {
    const float scale = std::sqrt(energy[a]) * std::sqrt(energy[b]);
    return a != b && scale > 0 ? dot(channels[a], channels[b]) / scale : 1;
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

DecodedBlock Downmix::push(const DecodedBlock& block) {
  DecodedBlock mixed;
  if (!held_.samples.empty() &&
      (block.samples.empty() || block.rate != held_.rate || block.channels != held_.channels ||
       held_.seconds() >= block_seconds || held_.samples.size() >= most_held)) {
    mixed = mix_held();
    held_.samples.clear();
  }
  held_.rate = block.rate;
  held_.channels = block.channels;
  held_.samples.insert(held_.samples.end(), block.samples.begin(), block.samples.end());
  return mixed;
}

DecodedBlock Downmix::mix_held() {
  const size_t count = held_.channels;
  if (count == 1) return held_;
  std::vector<float> before = weights_;
  detectors_.resize(count);
  weights_.resize(count, 0.5F);
  choose_weights(sketch(held_));
  if (before.size() != count) before = weights_;

  std::vector<float> mixed(held_.samples.size() / count);
  const size_t fade = std::min(static_cast<size_t>(fade_seconds * held_.rate), mixed.size());
  for (size_t channel = 0; channel < count; ++channel) {
    const float* samples = held_.samples.data() + channel;
    const float weight = weights_[channel];
    for (size_t i = 0; i < fade; ++i) {
      const float along = static_cast<float>(i) / static_cast<float>(fade);
      mixed[i] += std::lerp(before[channel], weight, along) * samples[i * count];
    }
    for (size_t i = fade; i < mixed.size(); ++i) mixed[i] += weight * samples[i * count];
  }
  return {held_.rate, 1, std::move(mixed)};
}

}  // namespace harken
