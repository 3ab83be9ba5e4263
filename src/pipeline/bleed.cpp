#include "pipeline/bleed.h"

#include <algorithm>
#include <cmath>

#include "audio/levels.h"
#include "audio/speech_detector.h"

namespace harken::pipeline {
namespace {

constexpr size_t remembered_frames = 2000;
constexpr float margin = 2;          // A room makes the leak vary by about this factor.
constexpr float active_share = 0.2;  // Of a channel's loud frames: below this it teaches nothing.
constexpr size_t reach = 4;          // Frames on each side over which levels are compared,
constexpr size_t hold = 6;           // and for which a speaker's own sound keeps the channel open.

std::span<const float> around(const std::vector<float>& values, size_t centre, size_t radius) {
  const size_t first = centre - std::min(centre, radius);
  return std::span(values).subspan(first, std::min(centre + radius + 1, values.size()) - first);
}

std::vector<float> smooth_levels(const std::vector<float>& samples) {
  const std::vector<float> level = audio::levels(samples, audio::frame_samples);
  std::vector<float> smooth(level.size());
  for (size_t i = 0; i < level.size(); ++i) {
    const auto near = around(level, i, reach);
    smooth[i] = std::sqrt(audio::dot(near, near) / static_cast<float>(near.size()));
  }
  return smooth;
}

// Of two channels that are about equal, the first keeps the sound.
std::vector<float> loudest_other(const audio::Channels& level, size_t channel) {
  std::vector<float> loudest(level[channel].size());
  for (size_t other = 0; other < level.size(); ++other) {
    const float favour = other == channel ? 0 : other < channel ? 1.1F : 1 / 1.1F;
    for (size_t i = 0; i < loudest.size(); ++i) {
      loudest[i] = std::max(loudest[i], favour * level[other][i]);
    }
  }
  return loudest;
}

}  // namespace

void BleedFilter::apply(audio::Channels& channels) {
  ratios_.resize(channels.size());
  audio::Channels level;
  for (const std::vector<float>& samples : channels) level.push_back(smooth_levels(samples));

  for (size_t channel = 0; channel < channels.size(); ++channel) {
    const std::vector<float>& own = level[channel];
    const std::vector<float> other = loudest_other(level, channel);
    const float active =
        std::max(active_share * audio::quantile(other, 0.9), 100 * audio::silent_level);
    std::deque<float>& ratios = ratios_[channel];
    for (size_t i = 0; i < own.size(); ++i) {
      if (other[i] > std::max(own[i], active)) ratios.push_back(own[i] / other[i]);
    }
    while (ratios.size() > remembered_frames) ratios.pop_front();
    const float leak = ratios.empty() ? 1 : audio::quantile({ratios.begin(), ratios.end()}, 0.15);

    // A speaker's own sound stands above both the leak and the channel's noise.
    const float noise = 2 * audio::quantile(own, 0.05);
    std::vector<float> speaks(own.size());
    for (size_t i = 0; i < own.size(); ++i) {
      const bool above_leak = own[i] > margin * leak * other[i] && own[i] > noise;
      const bool louder = own[i] > other[i] && own[i] > std::min(noise, 0.1F * active);
      speaks[i] = louder || (above_leak && other[i] > active) ? 1 : 0;
    }
    std::vector<float>& samples = channels[channel];
    for (size_t i = 0; i < own.size(); ++i) {
      if (std::ranges::max(around(speaks, i, hold)) > 0) continue;
      const size_t first = i * audio::frame_samples;
      std::fill_n(samples.data() + first, std::min(audio::frame_samples, samples.size() - first),
                  0.0F);
    }
  }
}

}  // namespace harken::pipeline
