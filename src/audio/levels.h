// Simple measures of a signal.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace harken::audio {

// Below this level there is nothing to hear: it is half a step of 16-bit audio.
inline constexpr float silent_level = 1.5e-5F;

// Silences samples that are not numbers. False if there were any.
bool make_finite(std::span<float> samples);

float dot(std::span<const float> a, std::span<const float> b);

// The root mean square, about the mean, of each `hop` samples.
std::vector<float> levels(std::span<const float> samples, size_t hop);

// The value that this share of `values` lies below; zero when there are none.
float quantile(std::vector<float> values, double share);

}  // namespace harken::audio
