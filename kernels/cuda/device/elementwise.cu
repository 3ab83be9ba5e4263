// The kernels that visit each element once: the portable ones, and those that only CUDA needs.
#include "cuda/device/portable.cuh"

namespace harken::kernels::cuda {
namespace {

template <int Width>
INLINE void add_from(const View& view, int64_t at, int count, float (&to)[Width]) {
  if (view.data == nullptr) return;
  float term[Width];
  read(view, at, count, term);
#pragma unroll
  for (int i = 0; i < Width; ++i) to[i] += term[i];
}

}  // namespace

// A copy whose source is contiguous down its columns. A block turns a 32 by 32 tile in shared
// memory, and the extent's `per_row` counts tiles.
KERNEL transpose(const __grid_constant__ TransposeParameters p) {
  __shared__ float tile[warp_size][warp_size + 1];
  begin_kernel();
  const int64_t rows = p.extent.rows.value;
  const int64_t row_tiles = (rows + warp_size - 1) / warp_size;
  uint64_t index = blockIdx.x;
  const int64_t column = divide(index, p.extent.per_row) * warp_size;
  const int64_t row = index % row_tiles * warp_size;
  index /= row_tiles;
  const int64_t inner = divide(index, p.extent.planes);
  const int lane = lane_index();
  for (int i = warp_index(); i < warp_size; i += plain_threads / warp_size) {
    if (row + lane < rows && column + i < p.extent.columns) {
      tile[i][lane] = load(p.from, offset_of(p.from, index, inner, row + lane, column + i));
    }
  }
  __syncthreads();
  for (int i = warp_index(); i < warp_size; i += plain_threads / warp_size) {
    if (row + i < rows && column + lane < p.extent.columns) {
      store(p.to, offset_of(p.to, index, inner, row + i, column + lane), tile[lane][i]);
    }
  }
}

// Ends a product whose kernel split the depth, or could not take its epilogue.
KERNEL finish_product(const __grid_constant__ FinishParameters p) {
  begin_kernel();
  const Place place = locate<4>(p.extent);
  if (place.count == 0) return;
  float values[4] = {};
  for (int part = 0; part < p.parts; ++part) {
    add_from(p.sums, place.in(p.sums) + part * p.part_stride, place.count, values);
  }
  add_from(p.bias, place.in(p.bias), place.count, values);
#pragma unroll
  for (float& value : values) value = activate(p.activation, value);
  add_from(p.add, place.in(p.add), place.count, values);
  write(p.out, place.in(p.out), place.count, values);
}

// Decodes a band of weights to dense f16.
KERNEL expand(const __grid_constant__ ExpandParameters p) {
  begin_kernel();
  const uint32_t index = thread_index();
  const uint32_t per_row = p.columns / 8;
  if (index / per_row >= p.rows) return;
  float values[8];
  load_weights(p.weights, p.first_row + index / per_row, index % per_row * 8, values);
  store_packet(reinterpret_cast<__half*>(p.out) + int64_t{index} * 8, values);
}

// Holds the stream while the host queues kernels to be timed, so that they run back to back.
KERNEL hold_stream(const int64_t cycles) {
  const int64_t start = clock64();
  while (clock64() - start < cycles) __nanosleep(1000);
}

}  // namespace harken::kernels::cuda
