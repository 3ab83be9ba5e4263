#include <algorithm>

#include "core/parallel.h"
#include "reference/reference.h"

namespace harken::kernels::reference {
namespace {

// The power at each frequency of the tapered frame that is centred on `centre`.
std::vector<double> power_spectrum(const std::vector<float>& samples, int64_t centre,
                                   const std::vector<float>& taper,
                                   const std::vector<std::array<double, 2>>& circle) {
  const auto length = std::ssize(taper);
  const int64_t last = std::ssize(samples) - 1;
  std::vector<double> frame(length);
  for (int64_t i = 0; i < length; ++i) {
    const int64_t at = std::abs(centre - (length / 2) + i);
    frame[i] = double{taper[i]} * samples[at > last ? (2 * last) - at : at];
  }
  std::vector<double> power((length / 2) + 1);
  for (int64_t frequency = 0; frequency <= length / 2; ++frequency) {
    double real = 0;
    double imaginary = 0;
    int64_t angle = 0;
    for (const double value : frame) {
      real += value * circle[angle][0];
      imaginary += value * circle[angle][1];
      angle += angle + frequency < length ? frequency : frequency - length;
    }
    power[frequency] = (real * real) + (imaginary * imaginary);
  }
  return power;
}

}  // namespace

void run(const LogSpectrum& op) {
  const Spectrum& spectrum = op.spectrum;
  const std::vector<float> taper = values_of(spectrum.taper);
  const std::vector<float> filters = values_of(spectrum.filters);
  const auto length = std::ssize(taper);
  std::vector<std::array<double, 2>> circle(length);
  for (int64_t i = 0; i < length; ++i) {
    const double angle =
        2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length);
    circle[i] = {std::cos(angle), std::sin(angle)};
  }

  const int64_t frames = op.out.rows();
  const int64_t bins = op.out.columns();
  for (int64_t clip = 0; clip < op.samples.rows(); ++clip) {
    const std::vector<float> samples = values_of(four_axes(op.samples).select(2, clip));
    std::vector<double> logs(frames * bins);
    parallel_runs(frames, length * length, [&](int64_t begin, int64_t end) {
      for (int64_t frame = begin; frame < end; ++frame) {
        const auto power = power_spectrum(samples, frame * spectrum.hop, taper, circle);
        for (int64_t bin = 0; bin < bins; ++bin) {
          double sum = spectrum.guard;
          for (size_t i = 0; i < power.size(); ++i)
            sum += power[i] * filters[(bin * power.size()) + i];
          logs[(frame * bins) + bin] = std::log10(std::max<double>(sum, spectrum.floor));
        }
      }
    });
    const double lowest = *std::max_element(logs.begin(), logs.end()) - spectrum.range;
    for (int64_t i = 0; i < frames * bins; ++i) {
      store(op.out, {0, clip, i / bins, i % bins},
            (std::max(logs[i], lowest) * spectrum.scale) + spectrum.shift);
    }
  }
}

}  // namespace harken::kernels::reference
