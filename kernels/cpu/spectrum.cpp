// The log spectrum: one pass for the frames, a vector of them at a time, and one for the clamp.
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "cpu/context.h"

namespace harken::kernels::cpu {

namespace {

std::vector<float> turns_of(int length) {
  std::vector<float> turns;
  for (int i = 0; i < length; ++i) {
    const double angle = 2 * std::numbers::pi * i / length;
    turns.push_back(static_cast<float>(std::cos(angle)));
    turns.push_back(static_cast<float>(-std::sin(angle)));
  }
  return turns;
}

std::vector<int> extents_of(const Tensor& filters) {
  std::vector<int> extents;
  for (int64_t bin = 0; bin < filters.rows(); ++bin) {
    const float* filter = data_of<float>(filters) + bin * filters.columns();
    int begin = 0;
    auto end = static_cast<int>(filters.columns());
    while (begin < end && filter[begin] == 0) ++begin;
    while (begin < end && filter[end - 1] == 0) --end;
    extents.insert(extents.end(), {begin, end});
  }
  return extents;
}

int radix_of(int length) {
  auto radix = static_cast<int>(std::sqrt(length));
  while (length % radix != 0) --radix;
  return radix;
}

int64_t reflected(int64_t index, int64_t count) {
  if (index >= 0 && index < count) return index;
  const int64_t period = std::max<int64_t>(2 * (count - 1), 1);
  const int64_t phase = std::abs(index) % period;
  return phase < count ? phase : period - phase;
}

// Writes tapered frames from `first` on as [length][lanes].
void cut_frames(const LogSpectrum& op, int64_t clip, int64_t first, int lanes, float* to) {
  const int64_t count = op.samples.columns();
  const int64_t length = op.spectrum.taper.columns();
  const float* samples = data_of<float>(op.samples) + clip * count;
  const auto* taper = data_of<float>(op.spectrum.taper);
  for (int lane = 0; lane < lanes; ++lane) {
    const int64_t start = (first + lane) * op.spectrum.hop - length / 2;
    for (int64_t i = 0; i < length; ++i) {
      to[i * lanes + lane] = samples[reflected(start + i, count)] * taper[i];
    }
  }
}

}  // namespace

void execute(const Context& context, const LogSpectrum& op) {
  const Spectrum& spectrum = op.spectrum;
  const int lanes = context.floats.lanes;
  const auto length = static_cast<int>(spectrum.taper.columns());
  const auto bins = static_cast<int>(op.out.columns());
  const int64_t clips = op.samples.rows();
  const int64_t frames = op.out.rows();
  const int64_t blocks = ceil_div(frames, lanes);
  const std::vector<float> turns = turns_of(length);
  const std::vector<int> extents = extents_of(spectrum.filters);
  auto* out = data_of<float>(op.out);
  std::vector<float> peaks(clips * blocks);

  ScratchPlan plan;
  const auto cut = plan.add<float>(length * lanes);
  const auto work = plan.add<float>(3 * length * lanes);
  const auto logs = plan.add<float>(bins * lanes);
  context.team.run(clips * blocks, plan, [&](int64_t task, Worker& worker) {
    const int64_t first = task % blocks * lanes;
    cut_frames(op, task / blocks, first, lanes, cut.in(worker.scratch));
    context.floats.spectrum({.frames = cut.in(worker.scratch),
                             .turns = turns.data(),
                             .filters = data_of<float>(spectrum.filters),
                             .extents = extents.data(),
                             .work = work.in(worker.scratch),
                             .out = logs.in(worker.scratch),
                             .length = length,
                             .radix = radix_of(length),
                             .bins = bins,
                             .floor = spectrum.floor,
                             .guard = spectrum.guard});
    float* to = out + (task / blocks * frames + first) * bins;
    float peak = -std::numeric_limits<float>::infinity();
    for (int64_t lane = 0; lane < std::min<int64_t>(lanes, frames - first); ++lane) {
      for (int bin = 0; bin < bins; ++bin, ++to) {
        *to = logs.in(worker.scratch)[bin * lanes + lane];
        peak = std::max(peak, *to);
      }
    }
    peaks[task] = peak;
  });

  context.team.run(clips, {}, [&](int64_t clip, Worker&) {
    const float* first = &peaks[clip * blocks];
    const float least = *std::max_element(first, first + blocks) - spectrum.range;
    const float scale = spectrum.scale;
    const float shift = spectrum.shift;
    float* values = out + clip * frames * bins;
    for (int64_t i = 0; i < frames * bins; ++i)
      values[i] = std::max(values[i], least) * scale + shift;
  });
}

}  // namespace harken::kernels::cpu
