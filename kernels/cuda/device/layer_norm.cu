// out = (x - mean) / sqrt(variance + epsilon) * gain + shift for aligned f32 rows.
//
// A block takes one row, and each thread keeps one or three runs of four columns in registers.
// With few rows it can first add a split product to x. Other rows go to gpu/layer_norm.kernel.
#include "cuda/device/elements.cuh"

namespace harken::kernels::cuda {
namespace {

// Each call in a kernel needs its own `partial`.
INLINE float block_sum(float value, float (&partial)[warp_size]) {
  value = lane_sum(value);
  if (lane_index() == 0) partial[threadIdx.x / warp_size] = value;
  __syncthreads();
  if (warp_count() > 4) return lane_sum(lane_index() < warp_count() ? partial[lane_index()] : 0);
  float sum = 0;
#pragma unroll
  for (int warp = 0; warp < 4; ++warp) sum += warp < warp_count() ? partial[warp] : 0;
  return sum;
}

INLINE void add_packet(const float* from, float (&to)[4]) {
  float term[4];
  load_packet(from, term);
#pragma unroll
  for (int i = 0; i < 4; ++i) to[i] += term[i];
}

// Adds a split product to four values of x, and stores them.
INLINE void absorb(const NormParameters& p, int64_t row, int column, float (&x)[4]) {
  float sum[4] = {};
  if (p.bias != nullptr) load_packet(p.bias + column, sum);
#pragma unroll 5
  for (int64_t part = 0; part < p.parts; ++part) {
    add_packet(p.sums + (part * gridDim.x + row) * p.columns + column, sum);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) x[i] += sum[i];
  store_packet(row_of<float>(p.x, row) + column, x);
}

// The row is f32 and stays in registers.
template <int Vectors>
INLINE void normalise(const NormParameters& p) {
  __shared__ float partial[2][warp_size];
  // The last rows were written last, so they are the likeliest to be in the cache.
  const int64_t row = gridDim.x - 1 - blockIdx.x;
  const auto column = [](int v) -> int { return (v * blockDim.x + threadIdx.x) * 4; };
  release_next_kernel();
  // With few rows, time goes to trips to memory, so the norm's vectors are fetched first.
  float gain[4], shift[4];
  const auto load_norm = [&](int v) {
    load_packet(p.norm.gain + column(v), gain);
    load_packet(p.norm.shift + column(v), shift);
  };
  if (Vectors == 1 && column(0) < p.columns) {
    load_norm(0);
    if (p.bias != nullptr) prefetch(p.bias + column(0));
  }
  const float share = __frcp_rn(p.columns);
  wait_for_inputs();

  float x[Vectors][4] = {};
#pragma unroll
  for (int v = 0; v < Vectors; ++v) {
    if (column(v) >= p.columns) continue;
    load_packet(row_of<const float>(p.x, row) + column(v), x[v]);
    if (Vectors == 1 && p.parts > 0) absorb(p, row, column(v), x[v]);
  }
  float sum = 0;
#pragma unroll
  for (const auto& four : x) sum += (four[0] + four[1]) + (four[2] + four[3]);
  const float mean = block_sum(sum, partial[0]) * share;

  float squares = 0;
#pragma unroll
  for (int v = 0; v < Vectors; ++v) {
#pragma unroll
    for (float& value : x[v]) {
      value = column(v) < p.columns ? value - mean : 0;
      squares += value * value;
    }
  }
  const float scale = rsqrtf(block_sum(squares, partial[1]) * share + p.norm.epsilon);

#pragma unroll
  for (int v = 0; v < Vectors; ++v) {
    if (column(v) >= p.columns) continue;
    if (Vectors > 1) load_norm(v);
#pragma unroll
    for (int i = 0; i < 4; ++i) x[v][i] = x[v][i] * scale * gain[i] + shift[i];
    store_packet(p.out, row * p.out.strides[2] + column(v), x[v]);
  }
}

}  // namespace

KERNEL layer_norm_many_rows(const __grid_constant__ NormParameters p) {
  normalise<norm_vectors>(p);
}

KERNEL layer_norm_few_rows(const __grid_constant__ NormParameters p) { normalise<1>(p); }

}  // namespace harken::kernels::cuda
