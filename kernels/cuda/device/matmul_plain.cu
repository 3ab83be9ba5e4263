// out = activation(a b + bias) + add in f32 arithmetic, for any strides, types and weight formats.
//
// In tiled_f32 a block makes 64 by 64 outputs, 4 by 4 for each thread, from tiles that lie in
// shared memory with the depth outermost. In few_rows_f32 a warp makes one output of four rows.
#include "cuda/device/elements.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int depth_step = 16;
constexpr int patch = 4;  // A thread's outputs along each side.
using Tile = float[depth_step][plain_tile + 4];

INLINE void finish(const PlainProductParameters& p, int outer, int inner, int row, int column,
                   float sum) {
  const auto at = [&](const View& view) { return offset_of(view, outer, inner, row, column); };
  if (p.bias.data != nullptr) sum += load(p.bias, at(p.bias));
  sum = activate(p.activation, sum);
  if (p.add.data != nullptr) sum += load(p.add, at(p.add));
  store(p.out, at(p.out), sum);
}

// Fills tile[k][i] with element(i, k). Neighbouring threads follow the operand's contiguous axis.
template <typename Element>
INLINE void stage(Tile& tile, bool along_depth, const Element& element) {
#pragma unroll
  for (int pass = 0; pass < plain_tile * depth_step / plain_threads; ++pass) {
    const int at = pass * plain_threads + threadIdx.x;
    const int k = along_depth ? at % depth_step : at / plain_tile;
    const int i = along_depth ? at / depth_step : at % plain_tile;
    tile[k][i] = element(i, k);
  }
}

}  // namespace

KERNEL __launch_bounds__(plain_threads)
    tiled_f32(const __grid_constant__ PlainProductParameters p) {
  __shared__ __align__(16) Tile a_tile, b_tile;
  begin_kernel();
  const ProductShape& shape = p.shape;
  const int column_tiles = (shape.columns + plain_tile - 1) / plain_tile;
  const int row_tiles = (shape.rows + plain_tile - 1) / plain_tile;
  const int column = blockIdx.x % column_tiles * plain_tile;
  const int row = blockIdx.x / column_tiles % row_tiles * plain_tile;
  const int batch = blockIdx.x / column_tiles / row_tiles;
  const int outer = batch / shape.inner_batches, inner = batch % shape.inner_batches;
  const int my_row = threadIdx.x / (plain_tile / patch) * patch;
  const int my_column = threadIdx.x % (plain_tile / patch) * patch;
  const bool packed = p.b.data == nullptr;

  float sums[patch][patch] = {};
  for (int depth = 0; depth < shape.depth; depth += depth_step) {
    stage(a_tile, p.a.strides[3] == 1, [&](int i, int k) {
      if (row + i >= shape.rows || depth + k >= shape.depth) return 0.0F;
      return load(p.a, offset_of(p.a, outer, inner, row + i, depth + k));
    });
    stage(b_tile, packed || p.b.strides[2] == 1, [&](int i, int k) {
      if (column + i >= shape.columns || depth + k >= shape.depth) return 0.0F;
      return packed ? weight_at(p.weights, column + i, depth + k)
                    : load(p.b, offset_of(p.b, outer, inner, depth + k, column + i));
    });
    __syncthreads();
#pragma unroll
    for (int k = 0; k < depth_step; ++k) {
      float a[patch], b[patch];
      load_packet(&a_tile[k][my_row], a);
      load_packet(&b_tile[k][my_column], b);
#pragma unroll
      for (int i = 0; i < patch * patch; ++i)
        sums[i / patch][i % patch] += a[i / patch] * b[i % patch];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < patch * patch; ++i) {
    const int r = row + my_row + i / patch, c = column + my_column + i % patch;
    if (r < shape.rows && c < shape.columns)
      finish(p, outer, inner, r, c, sums[i / patch][i % patch]);
  }
}

// A warp streams one row of weights past up to four rows of a, which is aligned and a multiple of 8
// wide.
KERNEL __launch_bounds__(plain_threads)
    few_rows_f32(const __grid_constant__ PlainProductParameters p) {
  begin_kernel();
  const int column = thread_index() / warp_size;
  if (column >= p.shape.columns) return;
  const int first = blockIdx.y * plain_rows;
  float sums[plain_rows] = {};
#pragma unroll 2
  for (int k = lane_index() * 8; k < p.shape.depth; k += warp_size * 8) {
    float weights[8];
    load_weights(p.weights, column, k, weights);
#pragma unroll
    for (int r = 0; r < plain_rows; ++r) {
      if (first + r >= p.shape.rows) break;
      float a[8];
      load_packet(p.a, (first + r) * p.a.strides[2] + k, a);
#pragma unroll
      for (int i = 0; i < 8; ++i) sums[r] += a[i] * weights[i];
    }
  }
  float mine = 0;
#pragma unroll
  for (int r = 0; r < plain_rows; ++r) {
    const float sum = lane_sum(sums[r]);
    if (lane_index() == r) mine = sum;
  }
  const int row = first + lane_index();
  if (lane_index() < plain_rows && row < p.shape.rows) finish(p, 0, 0, row, column, mine);
}

}  // namespace harken::kernels::cuda
