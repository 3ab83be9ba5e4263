// The logarithm of filtered power spectra, then a clamp below each clip's peak.
//
// A block takes 16 frames and a thread one frequency of them all. Samples n and length - n share a
// cosine and have opposite sines, so the transform runs over their sums and differences.
#include "cuda/device/elements.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int max_length = 512;
constexpr int max_frequencies = max_length / 2 + 1;

INLINE float tapered(const SpectrumParameters& p, const float* samples, int frame, int n) {
  int64_t at = int64_t{frame} * p.hop + n - p.length / 2;
  if (at < 0) at = -at;
  if (at >= p.sample_count) at = 2 * (p.sample_count - 1) - at;
  return frame < p.frames ? samples[max(at, int64_t{0})] * p.taper[n] : 0;
}

INLINE float block_max(float value) {
  __shared__ float partial[warp_size];
  value = lane_max(value);
  if (lane_index() == 0) partial[threadIdx.x / warp_size] = value;
  __syncthreads();
  return lane_max(lane_index() < warp_count() ? partial[lane_index()] : -INFINITY);
}

}  // namespace

KERNEL __launch_bounds__(spectrum_threads) log_power(const __grid_constant__ SpectrumParameters p) {
  __shared__ __align__(16) float even[max_frequencies][spectrum_frames];
  __shared__ __align__(16) float odd[max_frequencies][spectrum_frames];
  __shared__ float2 turns[max_length];
  begin_kernel();
  const int64_t clip = blockIdx.x / p.blocks_per_clip;
  const int first = blockIdx.x % p.blocks_per_clip * spectrum_frames;
  const int frequencies = p.length / 2 + 1;
  const float* samples = p.samples + clip * p.sample_count;

  for (int n = threadIdx.x; n < p.length; n += blockDim.x) {
    sincospif(2.0F * n / p.length, &turns[n].y, &turns[n].x);
  }
  for (int i = threadIdx.x; i < frequencies * spectrum_frames; i += blockDim.x) {
    const int n = i / spectrum_frames;
    const int frame = i % spectrum_frames;
    const float near = tapered(p, samples, first + frame, n);
    const bool alone = n == 0 || n == frequencies - 1;
    const float far = alone ? 0 : tapered(p, samples, first + frame, p.length - n);
    even[n][frame] = near + far;
    odd[n][frame] = near - far;
  }
  __syncthreads();

  float real[spectrum_frames] = {}, imaginary[spectrum_frames] = {};
  if (threadIdx.x < frequencies) {
    for (int n = 0, turn = 0; n < frequencies; ++n) {
      float sums[spectrum_frames], differences[spectrum_frames];
      load_packet(even[n], sums);
      load_packet(odd[n], differences);
      const float2 factor = turns[turn];
#pragma unroll
      for (int f = 0; f < spectrum_frames; ++f) {
        real[f] += sums[f] * factor.x;
        imaginary[f] += differences[f] * factor.y;
      }
      turn += threadIdx.x;
      if (turn >= p.length) turn -= p.length;
    }
  }
  __syncthreads();
  auto& power = even;
  if (threadIdx.x < frequencies) {
#pragma unroll
    for (int f = 0; f < spectrum_frames; ++f) {
      power[threadIdx.x][f] = real[f] * real[f] + imaginary[f] * imaginary[f];
    }
  }
  __syncthreads();

  float peak = -INFINITY;
  for (int bin = threadIdx.x; bin < p.bins; bin += blockDim.x) {
    float sums[spectrum_frames] = {};
#pragma unroll 4
    for (int k = 0; k < frequencies; ++k) {
      const float weight = p.filters[int64_t{bin} * frequencies + k];
      float powers[spectrum_frames];
      load_packet(power[k], powers);
#pragma unroll
      for (int f = 0; f < spectrum_frames; ++f) sums[f] += weight * powers[f];
    }
#pragma unroll
    for (int f = 0; f < spectrum_frames; ++f) {
      if (first + f >= p.frames) continue;
      const float level = log10f(fmaxf(sums[f], p.floor));
      p.out[(clip * p.frames + first + f) * p.bins + bin] = level;
      peak = fmaxf(peak, level);
    }
  }
  peak = block_max(peak);
  if (threadIdx.x == 0) p.peaks[blockIdx.x] = peak;
}

KERNEL clamp_levels(const __grid_constant__ SpectrumParameters p) {
  begin_kernel();
  const int64_t clip = blockIdx.x / p.blocks_per_clip;
  const int first = blockIdx.x % p.blocks_per_clip * spectrum_frames;
  float peak = -INFINITY;
  for (int i = threadIdx.x; i < p.blocks_per_clip; i += blockDim.x) {
    peak = fmaxf(peak, p.peaks[clip * p.blocks_per_clip + i]);
  }
  const float lowest = block_max(peak) - p.range;
  float* levels = p.out + (clip * p.frames + first) * p.bins;
  const int64_t count = int64_t{min(spectrum_frames, p.frames - first)} * p.bins;
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) {
    levels[i] = fmaxf(levels[i], lowest) * p.scale + p.shift;
  }
}

}  // namespace harken::kernels::cuda
