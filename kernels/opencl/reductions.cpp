// The operations in which a group sums or searches through rows.
#include <algorithm>

#include "opencl/plan.h"

namespace harken::kernels::opencl {
namespace {

HARKEN_OPENCL_SOURCE(layer_norm);
HARKEN_OPENCL_SOURCE(pick);
HARKEN_OPENCL_SOURCE(spectrum);
HARKEN_OPENCL_SOURCE(spectrum_range);

}  // namespace

Launches plan(const Hardware& hardware, const LayerNorm& norm) {
  // On a GPU even one row is worth specialising, because a decoder step waits for each.
  const bool specialised = hardware.planned_as != DeviceKind::software && norm.x.columns() >= 256;
  return {Launch(layer_norm_source, norm.x.rows(), 128, specialised)
              .tensor("x", norm.x)
              .tensor("gain", norm.norm.gain)
              .tensor("bias", norm.norm.bias)
              .tensor("out", norm.out)
              .real(norm.norm.epsilon)};
}

Launches plan(const Hardware& hardware, const LogSpectrum& spectrum) {
  constexpr int frames_per_group = 8;
  const Spectrum& settings = spectrum.spectrum;
  const int group = usual_group(hardware);
  const int64_t elements = spectrum.out.rows() * spectrum.out.columns();
  const int64_t clips = spectrum.out.elements() / elements;
  const int64_t blocks = divide_up(spectrum.out.rows(), frames_per_group);
  const size_t peak_bytes = clips * blocks * sizeof(float);
  const int64_t parts = std::min<int64_t>(divide_up(elements, group * 8), 256);
  return {Launch(spectrum_source, clips * blocks, group, false)
              .tensor("samples", spectrum.samples)
              .tensor("taper", settings.taper)
              .tensor("filters", settings.filters)
              .tensor("out", spectrum.out)
              .workspace(peak_bytes)
              .integer(settings.hop)
              .real(settings.floor),
          Launch(spectrum_range_source, clips * parts, group, false)
              .tensor("x", restrided(spectrum.out, {1, 1, clips, elements}, {0, 0, elements, 1}))
              .workspace(peak_bytes)
              .integer(blocks)
              .integer(parts)
              .real(settings.range)
              .real(settings.scale)
              .real(settings.shift)};
}

Launches plan(const Hardware& hardware, const Pick& pick) {
  // One group reads a whole row, so the more loads it has in flight the better. Elsewhere a
  // kernel's own limit may lie below the device's.
  const int group = hardware.nvidia && hardware.group_size >= 1024 ? 1024 : usual_group(hardware);
  return {Launch(pick_source, pick.scores.rows(), group, false)
              .tensor("scores", pick.scores)
              .tensor("rules", pick.rules)
              .tensor("masks", pick.masks)
              .tensor("out", pick.out)
              .integer(pick.k)};
}

}  // namespace harken::kernels::opencl
