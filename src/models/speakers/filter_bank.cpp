// Kaldi takes each frame's own mean away, which no spectrogram can do. But all that it does before
// the squares is linear, so it is one product.
#include "models/speakers/filter_bank.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "harken/audio_input.h"

namespace harken::speakers {
namespace {

using kernels::DType;
using kernels::Tensor;

constexpr int length = 400, hop = 160, padded_length = 512;
constexpr int lines = padded_length / 2;  // The one at 8 kHz is in no filter.
constexpr double emphasis = 0.97, lowest_hertz = 20;
constexpr double turn = 2 * std::numbers::pi;

// The real parts of the spectrum, and then the imaginary ones. Each row is a wave with the steps
// applied backwards: Povey's window, pre-emphasis, and the removal of the mean.
HostLinear spectrum() {
  std::vector<double> window(length), wave(padded_length), row(length);
  for (int i = 0; i < length; ++i)
    window[i] = std::pow(0.5 - (0.5 * std::cos(turn * i / (length - 1))), 0.85);
  for (int i = 0; i < padded_length; ++i) wave[i] = std::cos(turn * i / padded_length);
  HostLinear layer(2 * lines, length);
  for (int output = 0; output < layer.rows; ++output) {
    const int phase = output < lines ? 0 : padded_length / 4;
    for (int i = 0; i < length; ++i)
      row[i] = window[i] * wave[((output % lines * i) + phase) % padded_length];
    for (int i = 0; i + 1 < length; ++i) row[i] -= emphasis * row[i + 1];
    const double mean = std::reduce(row.begin(), row.end()) / length;
    for (int i = 0; i < length; ++i) layer.at(output, i) = static_cast<float>(row[i] - mean);
  }
  return layer;
}

HostLinear triangles() {
  const auto mel = [](double hertz) { return 1127 * std::log(1 + (hertz / 700)); };
  const double spacing = (mel(sample_rate / 2.0) - mel(lowest_hertz)) / (FilterBank::bins + 1);
  HostLinear layer(FilterBank::bins, 2 * lines);
  for (int line = 0; line < lines; ++line) {
    const double place =
        (mel(1.0 * line * sample_rate / padded_length) - mel(lowest_hertz)) / spacing;
    for (int bin = 0; bin < layer.rows; ++bin) {
      layer.at(bin, line) = layer.at(bin, lines + line) =
          static_cast<float>(std::max(1 - std::abs(place - (bin + 1)), 0.0));
    }
  }
  return layer;
}

}  // namespace

FilterBank::FilterBank(const Loader& loader)
    : spectrum_(loader.pack(spectrum(), kernels::WeightFormat::f32)),
      filters_(loader.pack(triangles(), kernels::WeightFormat::f32)),
      minus_one_(loader.upload({-1})) {}

Tensor FilterBank::operator()(kernels::Program& p, const Tensor& samples) const {
  const int64_t frames = ((samples.columns() - length) / hop) + 1;
  const Tensor parts = spectrum_(p, sliding(samples, frames, length, hop), {.type = DType::f32});
  const Tensor squares =
      p.affine(parts, {.gain = parts, .out = p.scratch(DType::f32, parts.sizes())});
  const Tensor levels = p.logarithm(filters_(p, squares, {.type = DType::f32}),
                                    std::numeric_limits<float>::epsilon());
  const Tensor mean = p.moments(levels).slice(1, 0, 1);
  const Tensor negated =
      p.affine(mean, {.gain = minus_one_, .out = p.scratch(DType::f32, mean.sizes())});
  return p.affine(levels, {.shift = negated});
}

}  // namespace harken::speakers
