// Attention with relative positions, as core/operations.h defines it, on the tensor cores of Turing
// and later. qkv, positions and out are f16.
//
// A block takes 64 neighbouring rows of one head, 16 for each warp, and serves the sequences among
// them one after another. So a row's sums do not depend on where its sequence lies. A step takes 64
// keys. A warp scores its queries against the 79 distances that lie between them and those keys,
// and shifts each row of these scores into place, from lane to lane.
//
// Shared memory holds four tiles of 64 rows: the keys, the values, and a ring of two for the
// positions. Each tile is two planes of 64 columns, swizzled. A narrower head is padded with zeros.
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

using Parameters = RelativeAttentionParameters;
using Queries = uint32_t[8][4];

constexpr int threads = 128, tile_rows = relative_tile;
constexpr int plane_bytes = tile_rows * 128, tile_bytes = 2 * plane_bytes;

// Rows outside `lowest` to `highest` repeat the nearest one inside.
INLINE void load_tile(uint32_t to, const View& view, int column, int head, int first, int lowest,
                      int highest) {
  const int row = threadIdx.x / 16, piece = threadIdx.x % 16;
  const bool exists = piece * 8 < head;
  const __half* start = static_cast<const __half*>(view.data) + column + (exists ? piece * 8 : 0);
  to += piece / 8 * plane_bytes + swizzled(row, piece % 8);
#pragma unroll
  for (int r = 0; r < tile_rows; r += threads / 16) {
    copy_async(to + r * 128, start + min(max(first + row + r, lowest), highest) * view.strides[2],
               exists ? 16 : 0);
  }
}

// A warp's queries plus a bias, as the first operands of products, for the rows before `end`.
INLINE void load_queries(Queries& to, const Parameters& p, const float* bias, int column, int first,
                         int begin, int end) {
  const float scale = 8 * rsqrtf(p.head);  // Softmax divides by 8.
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    const int row = first + i % 2 * 8 + lane_index() / 4, c = i / 2 * 8 + lane_index() % 4 * 2;
    to[i / 4][i % 4] = 0;
    if (c >= p.head || row < begin || row >= end) continue;
    const float2 q = unpack_halves(*reinterpret_cast<const uint32_t*>(
        static_cast<const __half*>(p.qkv.data) + row * p.qkv.strides[2] + column + c));
    to[i / 4][i % 4] = pack_halves((q.x + bias[c]) * scale, (q.y + bias[c + 1]) * scale);
  }
}

// Adds the products of the queries with slabs of 16 rows, of which slab_at(i) gives the address.
// The depth is the outer loop, so that no product has to wait for the one before it.
template <int Tiles, typename Address>
INLINE void score(float (&scores)[Tiles][4], const Queries& queries, const Address& slab_at) {
  const int lane = lane_index();
#pragma unroll
  for (int i = 0; i < 4 * Tiles; ++i) {
    const int k = i / (Tiles / 2), t = i % (Tiles / 2);
    uint32_t b[4];
    load_matrices(b, slab_at(t) + k / 4 * plane_bytes +
                         swizzled(lane / 16 * 8 + lane % 8, k % 4 * 2 + lane / 8 % 2));
    mma(scores[2 * t], queries[k], b[0], b[1]);
    mma(scores[2 * t + 1], queries[k], b[2], b[3]);
  }
}

// scores[r][c] = band[r][c + 15 - r]. A row lies in four lanes, and each of them is asked by one
// other for each of its two columns in a tile.
INLINE void shift_rows(float (&scores)[8][4], const float (&band)[10][4]) {
  const int shift = 7 - lane_index() / 4, own = lane_index() % 4 * 2;
#pragma unroll
  for (int e = 0; e < 2; ++e) {
    const bool odd = (e + shift) % 2 != 0, wraps = own + odd < shift;
    const int source = (own + e + shift) % 8 / 2;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int h = i % 2, t = i / 2 + 1 - h;
      const float near = odd ? band[t][2 * h + 1] : band[t][2 * h];
      const float far = odd ? band[t + 1][2 * h + 1] : band[t + 1][2 * h];
      scores[i / 2][2 * h + e] = __shfl_sync(all_lanes, wraps ? far : near, source, 4);
    }
  }
}

// Serves those of the block's rows, from `first` on, that lie in the sequence `begin` to `end`.
INLINE void attend(const Parameters& p, int column, int first, int begin, int end) {
  const uint32_t keys = shared_address(dynamic_shared()), values = keys + tile_bytes;
  const uint32_t ring = values + tile_bytes;
  const int lane = lane_index(), warp = warp_index(), row = first + 16 * warp;
  const bool takes_part = row < end && row + 16 > begin;
  const auto load_positions = [&](int step) {
    const int entry = p.reach - tile_rows + begin - first + step * tile_rows;
    load_tile(ring + step % 2 * tile_bytes, p.positions, column, p.head, entry, 0, 2 * p.reach - 2);
  };
  const auto load_step = [&](int step) {
    load_tile(keys, p.qkv, p.width + column, p.head, begin + step * tile_rows, begin, end - 1);
    load_positions(step + 1);
    commit_copies();
  };
  load_positions(0);
  load_step(0);
  Queries for_keys, for_positions;
  load_queries(for_keys, p, p.biases + column, column, row, begin, end);
  load_queries(for_positions, p, p.biases + p.width + column, column, row, begin, end);

  Softmax softmax;
  float sums[2][8][4] = {};
  for (int step = 0, key = begin; key < end; ++step, key += tile_rows) {
    wait_for_copies(0);
    __syncthreads();
    load_tile(values, p.qkv, 2 * p.width + column, p.head, key, begin, end - 1);
    commit_copies();
    float scores[8][4];
    if (takes_part) {
      float band[10][4] = {};
      score(band, for_positions, [&](int t) {
        const int slab = (4 * step + 3 - warp + t) % 8;
        return ring + slab / 4 * tile_bytes + slab % 4 * 16 * 128;
      });
      shift_rows(scores, band);
      score(scores, for_keys, [&](int t) { return keys + t * 16 * 128; });
    }
    wait_for_copies(0);
    __syncthreads();
    if (key + tile_rows < end) load_step(step + 1);
    if (!takes_part) continue;
    mask_scores(scores, end - key);
    softmax.update(scores);
    softmax.rescale(sums[0]);
    softmax.rescale(sums[1]);
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      const int k = i / 8, plane = i / 4 % 2, t = i % 4;
      uint32_t weights[4], b[4];
      pack_weights(scores, k, weights);
      load_matrices_transposed(
          b, values + plane * plane_bytes + k * 16 * 128 + swizzled(lane % 16, 2 * t + lane / 16));
      mma(sums[plane][2 * t], weights, b[0], b[1]);
      mma(sums[plane][2 * t + 1], weights, b[2], b[3]);
    }
  }
  if (!takes_part) return;
  softmax.prepare_division();
#pragma unroll
  for (int plane = 0; plane < 2; ++plane) {
    softmax.rescale(sums[plane]);
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const int mine = row + 8 * h + lane / 4;
      HalfRow(sums[plane], h)
          .store(static_cast<__half*>(p.out.data) + mine * p.out.strides[2] + column + 64 * plane,
                 mine >= begin && mine < end ? p.head - 64 * plane : 0);
    }
  }
}

}  // namespace

KERNEL __launch_bounds__(threads) relative_attention_mma(const __grid_constant__ Parameters p) {
  begin_kernel();
  const int tiles = (p.rows + tile_rows - 1) / tile_rows;
  const int first = blockIdx.x % tiles * tile_rows, column = blockIdx.x / tiles * p.head;
  for (int row = first; row < min(first + tile_rows, p.rows);) {
    const int begin = p.bounds[2 * row], end = p.bounds[2 * row + 1];
    if (begin < end) {
      attend(p, column, first, begin, end);
    } else if (threadIdx.x * 8 < p.head) {
      __half* padding = static_cast<__half*>(p.out.data) + row * p.out.strides[2] + column;
      reinterpret_cast<uint4*>(padding)[threadIdx.x] = {};
    }
    row = max(row + 1, end);
  }
}

}  // namespace harken::kernels::cuda
