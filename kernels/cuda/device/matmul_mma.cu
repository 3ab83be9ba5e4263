// out = activation(a b^T + bias) + add on the tensor cores of Turing and later.
//
// a [M, K] and b [N, K] are f16 and contiguous along K. A block makes one tile of the output.
// Slices of both operands, 64 deep, pass through a ring of swizzled stages in shared memory. Its
// 2 by 2 warps each keep a quarter of the tile in registers, as slabs of 16 rows by tiles of 8
// columns. ptx.cuh explains the lanes' addresses at load_matrices. Rounded operands move in just
// the same way, 128 to a slice.
#include "cuda/device/tiles.cuh"

namespace harken::kernels::cuda {
namespace {

// Copies `Rows` rows of an operand. Rows past the end repeat the last; their results are dropped.
// Eight neighbouring threads take the eight 16-byte pieces of a row.
template <int Rows, int Threads>
class SliceLoader {
 public:
  INLINE SliceLoader(const View& view, const TilePlace& tile, int first_row, int rows)
      : start_(static_cast<const __half*>(view.data) +
               offset_of(view, tile.outer, tile.inner, first_row, 0)),
        pitch_(view.strides[2] * 2),
        last_row_(rows - 1 - first_row) {}

  // Does nothing for a slice below zero.
  INLINE void load(uint32_t stage, int slice) const {
    copy(stage, slice * tile_depth + threadIdx.x % 8 * 8, 16, slice >= 0);
  }

  // For a slice that may reach past the depth.
  INLINE void load_part(uint32_t stage, int slice, int depth) const {
    const int k = slice * tile_depth + threadIdx.x % 8 * 8;
    const int bytes = min(max(2 * (depth - k), 0), 16);
    copy(stage, bytes > 0 ? k : 0, bytes, slice >= 0);
  }

 private:
  INLINE void copy(uint32_t stage, int k, int bytes, bool wanted) const {
    const int row = threadIdx.x / 8;
    const uint32_t to = stage + swizzled(row, threadIdx.x % 8);
#pragma unroll
    for (int r = 0; r < Rows; r += Threads / 8) {
      const void* from = row_after(start_ + k, min(row + r, last_row_), pitch_);
      if (wanted) copy_async(to + r * 128, from, bytes);
    }
  }

  const __half* start_;
  uint32_t pitch_;
  int last_row_;
};

template <int Rows, int Columns, int RowWarps, int ColumnWarps, Rounding Operands = Rounding::none>
INLINE void multiply(const TiledProductParameters& p) {
  constexpr int threads = RowWarps * ColumnWarps * warp_size;
  constexpr int slabs = Rows / RowWarps / 16, tiles = Columns / ColumnWarps / 8;
  constexpr int a_bytes = Rows * 128, stage_bytes = (Rows + Columns) * 128;
  release_next_kernel();
  const TilePlace tile = place_tile(p, blockIdx.x);
  const ProductShape& shape = p.shape;
  const SliceLoader<Rows, threads> a(p.a, tile, tile.row * Rows, shape.rows);
  const SliceLoader<Columns, threads> b(p.b, tile, tile.column * Columns, shape.columns);
  const uint32_t ring = shared_address(dynamic_shared());
  const int steps = (shape.depth + tile_depth - 1) / tile_depth;
  const int ahead = p.stages - 1;
  const int lane = lane_index();
  const int row = warp_index() / ColumnWarps * slabs * 16;
  const int column = warp_index() % ColumnWarps * tiles * 8;

  prefetch_bias(p, tile, tile.column * Columns + column, tiles * 8);
  // The slices are taken from the last to the first, so that the loop loads only whole ones.
  for (int i = 0; i < ahead; ++i)
    b.load_part(ring + i * stage_bytes + a_bytes, steps - 1 - i, shape.depth);
  wait_for_inputs();
  for (int i = 0; i < ahead; ++i) {
    a.load_part(ring + i * stage_bytes, steps - 1 - i, shape.depth);
    commit_copies();
  }

  // The parts for each quarter of a slice are fetched while the quarter before it is multiplied.
  constexpr int quarters = tile_depth / 16;
  uint32_t a_parts[2][slabs][4], b_parts[2][tiles / 2][4];
  const auto fetch_parts = [&](uint32_t slice, int k) {
#pragma unroll
    for (int s = 0; s < slabs; ++s) {
      load_matrices(a_parts[k % 2][s],
                    slice + (row + s * 16) * 128 + swizzled(lane % 16, 2 * k + lane / 16));
    }
#pragma unroll
    for (int t = 0; t < tiles / 2; ++t) {
      load_matrices(b_parts[k % 2][t],
                    slice + a_bytes + (column + t * 16) * 128 +
                        swizzled(lane / 16 * 8 + lane % 8, 2 * k + lane / 8 % 2));
    }
  };
  WarpSums<slabs, tiles, 16> sums = {};
  int integers[slabs][tiles][4] = {};
  auto& raw = sums.template or_integers<Operands>(integers);
  const uint32_t last_stage = ring + ahead * stage_bytes;
  uint32_t slice = ring, vacant = last_stage;
  wait_for_copies(ahead - 1);
  __syncthreads();
  fetch_parts(slice, 0);
  for (int step = steps - 1; step >= 0; --step) {
#pragma unroll
    for (int k = 0; k < quarters; ++k) {
      if (k == quarters - 1) {
        commit_copies();
        wait_for_copies(ahead - 1);
        __syncthreads();
        vacant = slice;
        slice = slice == last_stage ? ring : slice + stage_bytes;
      }
      fetch_parts(slice, (k + 1) % quarters);
      if (k == 0) a.load(vacant, step - ahead);
      if (k == 1) b.load(vacant + a_bytes, step - ahead);
#pragma unroll
      for (int i = 0; i < slabs * tiles; ++i) {
        const int s = i / tiles, t = s % 2 == 0 ? i % tiles : tiles - 1 - i % tiles;
        const uint32_t* pair = b_parts[k % 2][t / 2] + t % 2 * 2;
        mma(raw[s][t], a_parts[k % 2][s], pair[0], pair[1]);
      }
    }
  }
  const int first_row = tile.row * Rows + row, first_column = tile.column * Columns + column;
  const float* bias = bias_of(p, tile);
  if constexpr (Operands == Rounding::none) {
    sums.add_bias(bias, shape, first_column);
  } else {
    sums.take(raw, {p, tile, first_row}, [&](int t) {
      const int mine = first_column + t * 8 + lane % 4 * 2;
      const auto pair = [&](const float* from) {
        return from != nullptr && mine < shape.columns
                   ? *reinterpret_cast<const float2*>(from + mine)
                   : float2{};
      };
      const float2 scales = pair(p.b_scales), biases = pair(bias);
      return float4{scales.x, scales.y, biases.x, biases.y};
    });
  }
  sums.finish(p, tile, first_row, first_column);
}

}  // namespace

KERNEL __launch_bounds__(128) mma_128x128(const __grid_constant__ TiledProductParameters p) {
  multiply<128, 128, 2, 2>(p);
}

KERNEL __launch_bounds__(128) mma_64x64(const __grid_constant__ TiledProductParameters p) {
  multiply<64, 64, 2, 2>(p);
}

KERNEL __launch_bounds__(128) mma_128x128_int8(const __grid_constant__ TiledProductParameters p) {
  multiply<128, 128, 2, 2, Rounding::int8>(p);
}

KERNEL __launch_bounds__(128) mma_64x64_int8(const __grid_constant__ TiledProductParameters p) {
  multiply<64, 64, 2, 2, Rounding::int8>(p);
}

}  // namespace harken::kernels::cuda
