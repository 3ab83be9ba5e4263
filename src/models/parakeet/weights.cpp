#include "models/parakeet/weights.h"

#include <cmath>
#include <numbers>

#include "audio/mel_filters.h"
#include "models/parakeet/layout.h"
#include "models/parakeet/network.h"
#include "runtime/loading.h"

namespace harken::parakeet {
namespace {

using kernels::DType;
using kernels::WeightFormat;

kernels::Tensor upload(const kernels::Device& device, const std::vector<float>& values) {
  return device.upload(DType::f32, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

// The natural logarithm of each filter's power plus 2^-24, with no clamp.
kernels::Spectrum mel_spectrum(const kernels::Device& device, int bins) {
  constexpr int length = 512;
  std::vector<float> taper(length);
  for (int i = 0; i < taper_samples; ++i) {
    taper[((length - taper_samples) / 2) + i] =
        static_cast<float>(0.5 - (0.5 * std::cos(2 * std::numbers::pi * i / (taper_samples - 1))));
  }
  return {.taper = upload(device, taper),
          .filters =
              upload(device, audio::mel_filters(bins, length)).reshaped({bins, (length / 2) + 1}),
          .hop = hop_samples,
          .range = 1000,
          .scale = std::numbers::ln10_v<float>,
          .guard = 0x1p-24F};
}

}  // namespace

Weights load_weights(const Checkpoint& checkpoint, const kernels::Device& device,
                     WeightFormat format, kernels::Rounding rounding) {
  const bool exact = format == WeightFormat::f32;
  std::vector<float> picks(size_t{10} * patch_width);
  for (size_t tap = 0; tap < 10; ++tap) picks[tap * (patch_width + 1)] = 1;
  Weights weights{.config = checkpoint.config,
                  .activation = exact ? DType::f32 : device.info().activation,
                  .table = exact ? DType::f32 : DType::f16,
                  .spectrum = mel_spectrum(device, checkpoint.config.mel_bins),
                  .patch_taps = upload(device, picks).reshaped({10, patch_width})};
  const std::vector<Entry> entries = entries_of(weights);
  std::vector<std::function<void()>> tasks;
  tasks.reserve(entries.size());
  for (const Entry& entry : entries) {
    tasks.emplace_back([&] {
      if (entry.rows == 0) {
        *std::get<kernels::Tensor*>(entry.place) = upload(device, entry.floats(checkpoint));
        return;
      }
      // The blocks' matrices are those that may be narrowest.
      const bool rounded =
          rounding != kernels::Rounding::none && entry.narrowest == WeightFormat::int4;
      const kernels::HostMatrix matrix = entry.matrix(
          checkpoint, rounded ? std::max(checkpoint.format, WeightFormat::f16) : format);
      *std::get<kernels::PackedMatrix*>(entry.place) =
          rounded ? device.pack_rounded(matrix, rounding) : device.pack(matrix, matrix.format);
    });
  }
  runtime::load_side_by_side(tasks, device.info());
  return weights;
}

size_t weight_bytes(const Config& config, WeightFormat format) {
  size_t bits = 0;
  for (const Entry& entry : entries_of(config)) {
    const WeightFormat own = std::min(format, entry.narrowest);
    const int scale_bits = own == WeightFormat::int4 ? 1 : 0;
    bits += std::max<int64_t>(entry.rows, 1) * entry.columns * (traits_of(own).bits + scale_bits);
  }
  return bits / 8;
}

}  // namespace harken::parakeet
