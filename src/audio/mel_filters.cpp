#include "audio/mel_filters.h"

#include <algorithm>
#include <cmath>

#include "harken/audio_input.h"

namespace harken::audio {
namespace {

// Slaney's scale is linear up to the knee and logarithmic above it.
constexpr double knee_hertz = 1000;
constexpr double knee_mel = 15;
double log_step() { return std::log(6.4) / 27; }

double to_hertz(double mel) {
  return mel < knee_mel ? mel * knee_hertz / knee_mel
                        : knee_hertz * std::exp((mel - knee_mel) * log_step());
}

}  // namespace

std::vector<float> mel_filters(int bins, int frame_length) {
  const double top = knee_mel + (std::log(sample_rate / 2.0 / knee_hertz) / log_step());
  const auto edge = [&](int i) { return to_hertz(top * i / (bins + 1)); };
  std::vector<float> weights;
  for (int bin = 0; bin < bins; ++bin) {
    const double low = edge(bin);
    const double centre = edge(bin + 1);
    const double high = edge(bin + 2);
    for (int i = 0; i <= frame_length / 2; ++i) {
      const double hertz = static_cast<double>(i) * sample_rate / frame_length;
      const double height =
          std::min((hertz - low) / (centre - low), (high - hertz) / (high - centre));
      weights.push_back(static_cast<float>(std::max(height, 0.0) * 2 / (high - low)));
    }
  }
  return weights;
}

}  // namespace harken::audio
