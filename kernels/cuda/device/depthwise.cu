// The depthwise convolutions of a Conformer, as ops/depthwise defines them, with f16 results.
//
// A thread takes four channels at one place across, for a strip of neighbouring output rows. It
// keeps the taps in registers, and loads each input once for the whole strip.
#include "cuda/device/packets.cuh"

namespace harken::kernels::cuda {
namespace {

// The input is aligned f16, or with `Shared` one f32 that serves all channels.
template <int Tall, int Wide, int Stride, bool Shared>
INLINE void convolve(const DepthwiseParameters& p) {
  constexpr int strip = depthwise_strip(Stride), inputs = (strip - 1) * Stride + Tall;
  begin_kernel();
  const Place at = locate<4>(p.extent);
  if (at.count == 0) return;
  const int first = at.inner * strip, top = first * Stride - Tall / 2;
  const int left = at.row * Stride - Wide / 2;

  float taps[Tall * Wide + 1][4], sums[strip][4];
#pragma unroll
  for (int t = 0; t <= Tall * Wide; ++t) load_packet(row_of<float>(p.taps, t) + at.column, taps[t]);
  int begin[strip], end[strip];
#pragma unroll
  for (int r = 0; r < strip; ++r) {
    const int centre = min((first + r) * Stride, p.rows - 1);
    begin[r] = p.bounds[2 * centre] - top;
    end[r] = p.bounds[2 * centre + 1] - top;
#pragma unroll
    for (int c = 0; c < 4; ++c) sums[r][c] = taps[Tall * Wide][c];
  }
#pragma unroll
  for (int n = 0; n < inputs * Wide; ++n) {
    const int i = n / Wide, j = n % Wide, across = min(max(left + j, 0), p.width - 1);
    const int64_t from = offset_of(p.x, 0, min(max(top + i, 0), p.rows - 1), across, 0);
    float x[4];
    if (Shared) {
      x[0] = x[1] = x[2] = x[3] = static_cast<const float*>(p.x.data)[from];
    } else {
      load_packet(static_cast<const __half*>(p.x.data) + from + at.column, x);
    }
#pragma unroll
    for (int r = 0; r < strip; ++r) {
      const int tap = i - r * Stride;
      if (tap < 0 || tap >= Tall) continue;
      const bool counts = i >= begin[r] && i < end[r] && across == left + j;
#pragma unroll
      for (int c = 0; c < 4; ++c)
        sums[r][c] = counts ? fmaf(x[c], taps[tap * Wide + j][c], sums[r][c]) : sums[r][c];
    }
  }
#pragma unroll
  for (int r = 0; r < strip; ++r) {
    if ((first + r) * Stride >= p.rows) return;
    if (p.silu) {
#pragma unroll
      for (float& sum : sums[r]) sum = gate(Activation::silu, sum);
    }
    store_packet(
        static_cast<__half*>(p.out.data) + offset_of(p.out, 0, first + r, at.row, 0) + at.column,
        sums[r]);
  }
}

}  // namespace

#define DEPTHWISE(name, ...)                                                                       \
  KERNEL __launch_bounds__(plain_threads, 2) name(const __grid_constant__ DepthwiseParameters p) { \
    convolve<__VA_ARGS__>(p);                                                                      \
  }

DEPTHWISE(depthwise_9x1_1, 9, 1, 1, false)
DEPTHWISE(depthwise_3x3_2, 3, 3, 2, false)
DEPTHWISE(depthwise_3x3_2_shared, 3, 3, 2, true)

}  // namespace harken::kernels::cuda
