#include "pipeline/rumble.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "audio/levels.h"
#include "harken/audio_input.h"

namespace harken::pipeline {
namespace {

constexpr double radians_a_hertz = 2 * std::numbers::pi / sample_rate;
constexpr double cutoff = 120 * radians_a_hertz;
// Of the root-mean-square frequency. A deep voice in a dull recording has over 300 Hz.
constexpr double lowest_voice = 200 * radians_a_hertz;
constexpr double memory = 2.0 * sample_rate;
constexpr double fade_step = 50.0 / sample_rate;

struct Section {
  double gain, a1, a2;
};

// One half of a fourth-order Butterworth filter.
Section section(double angle) noexcept {
  const double alpha = std::sin(cutoff) * std::cos(angle);
  return {(1 + std::cos(cutoff)) / 2 / (1 + alpha), -2 * std::cos(cutoff) / (1 + alpha),
          (1 - alpha) / (1 + alpha)};
}

const std::array sections{section(std::numbers::pi / 8), section(3 * std::numbers::pi / 8)};

}  // namespace

// The energy of the differences between samples, over that of the samples, is the mean square
// frequency.
bool RumbleFilter::outweighs(std::span<const float> samples) {
  const auto early = samples.first(samples.size() - 1), late = samples.subspan(1);
  const double energy = audio::dot(early, early) + audio::dot(late, late);
  const double kept = std::exp(-static_cast<double>(samples.size()) / memory);
  energy_ = (kept * energy_) + (energy / 2);
  slope_energy_ = (kept * slope_energy_) + energy - (2.0 * audio::dot(early, late));
  return slope_energy_ < lowest_voice * lowest_voice * energy_;
}

double RumbleFilter::high_pass(double sample) {
  sample -= offset_;
  for (size_t i = 0; i < sections.size(); ++i) {
    const double in = sections[i].gain * sample;
    sample = in + state_[i][0];
    state_[i] = {state_[i][1] - (2 * in) - (sections[i].a1 * sample),
                 in - (sections[i].a2 * sample)};
  }
  return sample;
}

void RumbleFilter::apply(std::span<float> samples) {
  if (samples.empty()) return;
  const bool wanted = outweighs(samples);
  if (share_ == 0) state_ = {}, offset_ = samples[0];
  if (!std::exchange(started_, true) && wanted) share_ = 1;
  for (float& sample : samples) {
    share_ = std::clamp(share_ + (wanted ? fade_step : -fade_step), 0.0, 1.0);
    if (share_ == 0) return;
    sample += static_cast<float>(share_ * (high_pass(sample) - sample));
  }
}

}  // namespace harken::pipeline
