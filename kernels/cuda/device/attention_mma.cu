// softmax(q k^T / 8) v on the tensor cores of Turing and later; the scores never leave registers.
//
// All four tensors are f16 [clips, T, heads * 64]. A block takes 128 queries of one head, as two
// slabs of 16 for each warp. Keys and values pass through two stages of shared memory, 64 at a
// time, in swizzled rows of 128 bytes. ptx.cuh explains the lanes' addresses at load_matrices.
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int threads = 128, slabs = 2, block_queries = 128, stage_keys = 64;
constexpr int tile_bytes = stage_keys * 128;

// Copies 64 rows of one head. Rows past the end repeat the last.
INLINE void load_tile(uint32_t to, const View& view, int clip, int head, int first, int count) {
  const int row = threadIdx.x / 8, piece = threadIdx.x % 8;
  const __half* start =
      static_cast<const __half*>(view.data) + clip * view.strides[1] + head * head_size + piece * 8;
#pragma unroll
  for (int r = 0; r < stage_keys; r += threads / 8) {
    copy_async(to + r * 128 + swizzled(row, piece),
               row_after(start, min(first + row + r, count - 1), view.strides[2] * 2));
  }
}

}  // namespace

KERNEL __launch_bounds__(threads) attention_mma(const __grid_constant__ AttentionParameters p) {
  __shared__ __align__(128) uint8_t memory[4 * tile_bytes];
  begin_kernel();
  const uint32_t stages = shared_address(memory);
  const int first_query = blockIdx.x % p.query_tiles * block_queries;
  const int head = blockIdx.x / p.query_tiles % p.heads;
  const int clip = blockIdx.x / p.query_tiles / p.heads;
  const int lane = lane_index();
  const int row = warp_index() * slabs * 16;
  const auto load_stage = [&](int stage, int first) {
    load_tile(stages + stage * 2 * tile_bytes, p.k, clip, head, first, p.keys);
    load_tile(stages + (stage * 2 + 1) * tile_bytes, p.v, clip, head, first, p.keys);
    commit_copies();
  };

  // The queries borrow the second stage.
  load_tile(stages + 2 * tile_bytes, p.q, clip, head, first_query, p.queries);
  load_tile(stages + 3 * tile_bytes, p.q, clip, head, first_query + stage_keys, p.queries);
  load_stage(0, 0);
  wait_for_copies(0);
  __syncthreads();
  uint32_t q[slabs][4][4];
#pragma unroll
  for (int i = 0; i < slabs * 4; ++i) {
    load_matrices(
        q[i / 4][i % 4],
        stages + 2 * tile_bytes + swizzled(row + i / 4 * 16 + lane % 16, i % 4 * 2 + lane / 16));
  }

  Softmax softmax[slabs];
  float sums[slabs][8][4] = {};
  for (int first = 0, stage = 0; first < p.keys; first += stage_keys, stage ^= 1) {
    wait_for_copies(0);
    __syncthreads();
    if (first + stage_keys < p.keys) load_stage(stage ^ 1, first + stage_keys);
    const uint32_t keys = stages + stage * 2 * tile_bytes;
    uint32_t b[4];

    float scores[slabs][8][4] = {};
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int k = i / 4, t = i % 4;
      load_matrices(b,
                    keys + t * 16 * 128 + swizzled(lane / 16 * 8 + lane % 8, 2 * k + lane / 8 % 2));
#pragma unroll
      for (int s = 0; s < slabs; ++s) {
        mma(scores[s][2 * t], q[s][k], b[0], b[1]);
        mma(scores[s][2 * t + 1], q[s][k], b[2], b[3]);
      }
    }
#pragma unroll
    for (int s = 0; s < slabs; ++s) mask_scores(scores[s], p.keys - first);
#pragma unroll
    for (int s = 0; s < slabs; ++s) {
      softmax[s].update(scores[s]);
      softmax[s].rescale(sums[s]);
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int k = i / 4, t = i % 4;
      load_matrices_transposed(
          b, keys + tile_bytes + k * 16 * 128 + swizzled(lane % 16, 2 * t + lane / 16));
#pragma unroll
      for (int s = 0; s < slabs; ++s) {
        uint32_t weights[4];
        pack_weights(scores[s], k, weights);
        mma(sums[s][2 * t], weights, b[0], b[1]);
        mma(sums[s][2 * t + 1], weights, b[2], b[3]);
      }
    }
  }
#pragma unroll
  for (int s = 0; s < slabs; ++s)
    softmax[s].finish(p, clip, head, first_query + row + s * 16, sums[s]);
}

}  // namespace harken::kernels::cuda
