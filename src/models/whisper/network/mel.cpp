#include "models/whisper/network/mel.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "harken/audio_input.h"

namespace harken::whisper {
namespace {

constexpr int frame_length = 400;
constexpr int frequencies = (frame_length / 2) + 1;

// Slaney's scale is linear up to the knee and logarithmic above it.
constexpr double knee_hertz = 1000;
constexpr double knee_mel = 15;
double log_step() { return std::log(6.4) / 27; }

double to_hertz(double mel) {
  return mel < knee_mel ? mel * knee_hertz / knee_mel
                        : knee_hertz * std::exp((mel - knee_mel) * log_step());
}

// Triangles of unit area, evenly spaced in mel.
std::vector<float> filters(int bins) {
  const double top = knee_mel + (std::log(sample_rate / 2.0 / knee_hertz) / log_step());
  const auto edge = [&](int i) { return to_hertz(top * i / (bins + 1)); };
  std::vector<float> weights;
  for (int bin = 0; bin < bins; ++bin) {
    const double low = edge(bin);
    const double centre = edge(bin + 1);
    const double high = edge(bin + 2);
    for (int i = 0; i < frequencies; ++i) {
      const double hertz = static_cast<double>(i) * sample_rate / frame_length;
      const double height =
          std::min((hertz - low) / (centre - low), (high - hertz) / (high - centre));
      weights.push_back(static_cast<float>(std::max(height, 0.0) * 2 / (high - low)));
    }
  }
  return weights;
}

}  // namespace

kernels::Spectrum upload_mel_spectrum(const kernels::Device& device, int bins) {
  std::vector<float> taper(frame_length);
  for (int i = 0; i < frame_length; ++i) {
    taper[i] = static_cast<float>(0.5 - (0.5 * std::cos(2 * std::numbers::pi * i / frame_length)));
  }
  const std::vector<float> weights = filters(bins);
  using kernels::DType;
  return {
      .taper = device.upload(DType::f32, {frame_length}, std::as_bytes(std::span(taper))),
      .filters = device.upload(DType::f32, {bins, frequencies}, std::as_bytes(std::span(weights))),
      .hop = 160,
      .scale = 0.25F,
      .shift = 1};
}

}  // namespace harken::whisper
