// Attention straight on a remembered sequence X [frames, width]: for each head h of a row,
// result[h] = softmax(query[h] X^T / 8) X, where query[h] already holds the key projection.
//
// A block takes one row and one part of the frames, 16 at a time, and reads X once for all heads.
// The frames pass through a ring in shared memory. Each warp takes 128 of their columns, with the
// heads as the narrow operand of `mma`. The warps' partial scores meet in shared memory, where each
// thread weighs one score.
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int slices = folded_columns / 16;
// Weights may reach 2^8 before the peak is moved, so that the sums are seldom rescaled.
constexpr float headroom = 8;

template <int MaxHeads>
class Folded {
 public:
  static constexpr int head_tiles = (MaxHeads + 7) / 8, padded_heads = head_tiles * 8,
                       max_warps = MaxHeads / 2;
  static constexpr int warp_scores = folded_frames * folded_max_heads;

  INLINE explicit Folded(const FoldedParameters& p)
      : p_(p),
        // Registers are short, and the compiler would read the thread's index again and again.
        lane_(__shfl_sync(all_lanes, lane_index(), lane_index())),
        warp_(warp_index()),
        width_(p.heads * head_size),
        row_bytes_(folded_row_bytes(width_)),
        scores_(reinterpret_cast<float*>(dynamic_shared())),
        factors_(scores_ + max_warps * warp_scores),
        weights_(reinterpret_cast<__half*>(factors_ + padded_heads)),
        ring_(reinterpret_cast<uint8_t*>(weights_ + padded_heads * folded_weight_pitch)) {}

  INLINE void run() {
    release_next_kernel();
    const int slot = p_.slots[blockIdx.x];
    const int begin = blockIdx.y * p_.part_frames;
    const int end = slot < 0 ? 0 : min(p_.frames, begin + p_.part_frames);
    const uint16_t* sequence = p_.sequences + int64_t{slot} * p_.frames * width_;
    const int ahead = p_.stages - 1;

    for (int i = 0; i < ahead; ++i) fetch(sequence, begin + i * folded_frames, end, i);
    for (int i = threadIdx.x; i < padded_heads * folded_weight_pitch; i += blockDim.x)
      weights_[i] = 0;
    for (int i = warp_count() * warp_scores + threadIdx.x; i < max_warps * warp_scores;
         i += blockDim.x)
      scores_[i] = 0;
    if (threadIdx.x < padded_heads) factors_[threadIdx.x] = 1;
    wait_for_inputs();
    load_queries();
    for (int c = threadIdx.x; c < width_ && blockIdx.y == 0; c += blockDim.x) {
      p_.row_bias[int64_t{blockIdx.x} * width_ + c] =
          slot < 0 || p_.bias == nullptr ? 0 : p_.bias[c];
    }

    for (int first = begin, stage = 0; first < end; first += folded_frames) {
      const uint32_t tile = stage_start(stage) + warp_ * folded_columns * 2;
      wait_for_copies(ahead - 1);
      __syncwarp();
      score(tile);
      __syncthreads();
      fetch(sequence, first + ahead * folded_frames, end, stage == 0 ? ahead : stage - 1);
      if (__syncthreads_or(weigh(end - first))) rescale();
      accumulate(tile);
      stage = stage == ahead ? 0 : stage + 1;
    }
    finish();
  }

 private:
  INLINE uint32_t stage_start(int stage) const {
    return shared_address(ring_) + stage * folded_frames * row_bytes_;
  }

  // A warp copies the columns that it reads. Frames past the end repeat the last.
  INLINE void fetch(const uint16_t* sequence, int first, int end, int stage) const {
    const int column = warp_ * folded_columns + lane_ % 16 * 8;
#pragma unroll 2
    for (int row = lane_ / 16; row < folded_frames && first < end; row += 2) {
      copy_async_with(stage_start(stage) + row * row_bytes_ + column * 2,
                      sequence + min(first + row, end - 1) * width_ + column,
                      cache_policy(p_.streaming));
    }
    commit_copies();
  }

  INLINE void load_queries() {
#pragma unroll
    for (int n = 0; n < head_tiles; ++n) {
      const int64_t item = int64_t{blockIdx.x} * p_.heads + min(n * 8 + lane_ / 4, p_.heads - 1);
      const auto* pairs =
          reinterpret_cast<const uint32_t*>(p_.queries + item * width_ + warp_ * folded_columns);
#pragma unroll
      for (int i = 0; i < 2 * slices; ++i) queries_[i / 2][n][i % 2] = pairs[i * 4 + lane_ % 4];
    }
  }

  // The head of sum i in tile n: each of four neighbouring lanes holds two of its 8 heads.
  INLINE int head_of(int n, int i) const { return n * 8 + lane_ % 4 * 2 + i % 2; }

  // Partial scores are [warps, frames, heads].
  INLINE void score(uint32_t tile) const {
    float scores[head_tiles][4] = {};
#pragma unroll
    for (int k = 0; k < slices; ++k) {
      uint32_t x[4];
      load_matrices(x, tile + lane_ % 16 * row_bytes_ + lane_ / 16 * 16 + k * 32);
#pragma unroll
      for (int n = 0; n < head_tiles; ++n) mma(scores[n], x, queries_[k][n][0], queries_[k][n][1]);
    }
#pragma unroll
    for (int i = 0; i < head_tiles * 2; ++i) {
      const int n = i / 2, lower = i % 2;
      float* to = scores_ + warp_ * warp_scores + (lane_ / 4 + lower * 8) * folded_max_heads +
                  head_of(n, 0);
      if (n * 8 + 8 <= MaxHeads || head_of(n, 0) < MaxHeads)
        store_packet(to, {scores[n][2 * lower], scores[n][2 * lower + 1]});
    }
  }

  // Returns whether this thread's head moved its peak.
  INLINE bool weigh(int frames) {
    const int head = warp_ * 2 + lane_ / folded_frames, frame = lane_ % folded_frames;
    float sums[2] = {};
#pragma unroll
    for (int w = 0; w < max_warps; ++w)
      sums[w % 2] += scores_[w * warp_scores + frame * folded_max_heads + head];
    const float score = frame < frames ? (sums[0] + sums[1]) * score_scale : -INFINITY;
    float factor = 1;
    if (__any_sync(all_lanes, score > peak_ + headroom)) {
      const float top = fmaxf(peak_, lane_max<folded_frames>(score));
      factor = fast_exp2(peak_ - top);
      peak_ = top;
    }
    const float weight = fast_exp2(score - peak_);
    total_ = total_ * factor + weight;
    weights_[head * folded_weight_pitch + frame] = __float2half_rn(weight);
    if (frame == 0) factors_[head] = factor;
    return factor != 1;
  }

  INLINE void rescale() {
#pragma unroll
    for (int i = 0; i < head_tiles * 4; ++i) {
      const float factor = factors_[head_of(i / 4, i)];
#pragma unroll
      for (int k = 0; k < slices; ++k) sums_[k][i / 4][i % 4] *= factor;
    }
  }

  INLINE void accumulate(uint32_t tile) {
    uint32_t weights[head_tiles][2];
#pragma unroll
    for (int i = 0; i < head_tiles * 2; ++i) {
      const __half* row = weights_ + (i / 2 * 8 + lane_ / 4) * folded_weight_pitch;
      weights[i / 2][i % 2] = reinterpret_cast<const uint32_t*>(row)[i % 2 * 4 + lane_ % 4];
    }
#pragma unroll
    for (int k = 0; k < slices; ++k) {
      uint32_t x[4];
      load_matrices_transposed(
          x, tile + (lane_ / 16 * 8 + lane_ % 8) * row_bytes_ + lane_ / 8 % 2 * 16 + k * 32);
#pragma unroll
      for (int n = 0; n < head_tiles; ++n) mma(sums_[k][n], x, weights[n][0], weights[n][1]);
    }
  }

  // The sums hold columns down and heads across, so they are turned in the ring.
  INLINE void finish() {
    const int64_t first_item =
        int64_t{blockIdx.y} * p_.parts.items + int64_t{blockIdx.x} * p_.heads;
    const float total = lane_sum<folded_frames>(total_);
    __syncthreads();
    if (threadIdx.x % folded_frames == 0) {
      const int head = threadIdx.x / folded_frames;
      factors_[head] = total == 0 ? 0 : __fdividef(1, total);
      p_.parts.log_sums[first_item + head] = total == 0 ? 0 : peak_ + __log2f(total);
    }
    __syncthreads();
    rescale();
    constexpr int pitch = folded_columns + 8;
    auto* turned = reinterpret_cast<__half*>(ring_) + warp_ * padded_heads * pitch;
#pragma unroll
    for (int i = 0; i < slices * head_tiles * 4; ++i) {
      // Of a lane's four sums, the first two lie in row lane / 4 and the others 8 rows down.
      const int k = i / 4 / head_tiles, n = i / 4 % head_tiles;
      turned[head_of(n, i) * pitch + k * 16 + lane_ / 4 + i % 4 / 2 * 8] =
          __float2half_rn(sums_[k][n][i % 4]);
    }
    __syncwarp();
    for (int head = lane_ / 16; head < p_.heads; head += 2) {
      const int column = lane_ % 16 * 8;
      *reinterpret_cast<uint4*>(p_.parts.values + (first_item + head) * width_ +
                                warp_ * folded_columns + column) =
          *reinterpret_cast<const uint4*>(turned + head * pitch + column);
    }
  }

  const FoldedParameters& p_;
  int lane_, warp_, width_, row_bytes_;
  float *scores_, *factors_;
  __half* weights_;
  uint8_t* ring_;
  uint32_t queries_[slices][head_tiles][2];
  float sums_[slices][head_tiles][4] = {};
  float peak_ = no_score, total_ = 0;
};

}  // namespace

// Each is named for the most heads that it takes.
KERNEL __launch_bounds__(128) folded_attention_8(const __grid_constant__ FoldedParameters p) {
  Folded<8>(p).run();
}
KERNEL __launch_bounds__(256) folded_attention_16(const __grid_constant__ FoldedParameters p) {
  Folded<16>(p).run();
}
KERNEL __launch_bounds__(320) folded_attention_20(const __grid_constant__ FoldedParameters p) {
  Folded<20>(p).run();
}

}  // namespace harken::kernels::cuda
