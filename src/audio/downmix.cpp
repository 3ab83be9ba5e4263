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
constexpr double shortest_judged = 0.2;    // Seconds in which to see that channels are alike,
constexpr double block_seconds = 4;        // and in which to find the voice when they are not.
constexpr size_t enough_to_correlate = 7;  // One sample in so many; no usual tone keeps that beat.
constexpr size_t most_held = size_t{1} << 22;

size_t largest(const std::vector<float>& values) {
  return std::ranges::max_element(values) - values.begin();
}

// The channels at `sample_rate`, by plain averaging. That is good enough to judge them by, and
// lets the costly resampler run on one channel only. Only every `thinning`th sample is kept.
Channels sketch(const DecodedBlock& block, size_t thinning) {
  const size_t stride = block.channels;
  const size_t frames = block.samples.size() / stride;
  const size_t unit = (size_t{1} << 16) * block.rate / sample_rate;
  const size_t width = std::clamp<size_t>((unit + (1 << 15)) >> 16, 1, frames);
  const size_t step = unit * thinning;
  const size_t length = ((frames - width) << 16) / step + 1;
  Channels channels(stride, std::vector<float>(length));
  for (size_t i = 0; i < length; ++i) {
    const float* from = block.samples.data() + (i * step >> 16) * stride;
    for (size_t channel = 0; channel < stride; ++channel) {
      float sum = 0;
      for (size_t tap = 0; tap < width; ++tap) sum += from[tap * stride + channel];
      channels[channel][i] = sum;
    }
  }
  return channels;
}

void weigh(const float* samples, const std::vector<float>& weights, std::span<float> mixed) {
  const size_t count = weights.size();
  if (count == 2) {  // A fixed stride lets the compiler use vectors.
    const float left = weights[0], right = weights[1];
    for (size_t i = 0; i < mixed.size(); ++i) {
      mixed[i] = left * samples[2 * i] + right * samples[2 * i + 1];
    }
    return;
  }
  for (size_t i = 0; i < mixed.size(); ++i) {
    mixed[i] = std::inner_product(weights.begin(), weights.end(), samples + i * count, 0.0F);
  }
}

}  // namespace

bool Downmix::choose_weights(const DecodedBlock& block, bool may_decline) {
  const Channels channels = sketch(block, enough_to_correlate);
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
  if (differ && may_decline) return false;
  detectors_.resize(count);
  weights_.resize(count, 0.5F);
  std::vector<float> peak(count, 1);
  if (differ) {
    const Channels whole = sketch(block, 1);
    std::vector<float> total(count);
    for (size_t i = 0; i < count; ++i) {
      const std::vector<float> speech = detectors_[i].run(whole[i]);
      peak[i] = std::ranges::max(speech);
      total[i] = std::accumulate(speech.begin(), speech.end(), 0.0F);
    }
    voice = largest(total);
    if (peak[voice] < sure_speech) return true;
  }

  // The voice keeps its sign, so that the mix does not flip between blocks.
  const float weight = std::copysign(0.5F, weights_[voice]);
  for (size_t i = 0; i < count; ++i) {
    const bool masks = peak[i] < no_speech && energy[i] > faint * energy[voice];
    weights_[i] = masks ? 0 : correlation(i, voice) < opposed ? -weight : weight;
  }
  return true;
}

DecodedBlock Downmix::push(const DecodedBlock& block) {
  // Most blocks need no holding, and are mixed while they are still in the processor's cache.
  if (held_.samples.empty()) {
    if (block.samples.empty() || block.channels == 1) return block;
    if (block.seconds() >= shortest_judged && choose_weights(block, true)) return mix(block);
  }
  DecodedBlock mixed;
  const bool continues = block.rate == held_.rate && block.channels == held_.channels;
  if (block.samples.empty() || !continues) mixed = mix_held();
  held_.rate = block.rate;
  held_.channels = block.channels;
  held_.samples.insert(held_.samples.end(), block.samples.begin(), block.samples.end());
  if (continues && (held_.seconds() >= block_seconds || held_.samples.size() >= most_held)) {
    mixed = mix_held();
  }
  return mixed;
}

DecodedBlock Downmix::mix_held() {
  if (held_.samples.empty()) return {};
  if (held_.channels > 1) choose_weights(held_, false);
  DecodedBlock mixed = held_.channels > 1 ? mix(held_) : held_;
  held_.samples.clear();
  return mixed;
}

DecodedBlock Downmix::mix(const DecodedBlock& block) {
  std::vector<float> mixed(block.samples.size() / block.channels);
  weigh(block.samples.data(), weights_, mixed);
  if (last_weights_.size() == weights_.size() && last_weights_ != weights_) {
    std::vector<float> old(std::min(static_cast<size_t>(fade_seconds * block.rate), mixed.size()));
    weigh(block.samples.data(), last_weights_, old);
    for (size_t i = 0; i < old.size(); ++i) {
      mixed[i] =
          std::lerp(old[i], mixed[i], static_cast<float>(i) / static_cast<float>(old.size()));
    }
  }
  last_weights_ = weights_;
  return {block.rate, 1, std::move(mixed)};
}

}  // namespace harken
