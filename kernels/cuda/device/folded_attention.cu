// Attention straight on a remembered sequence X [frames, width]: for each head h of a row,
// result[h] = softmax(query[h] X^T / 8) X, where query[h] already holds the key projection.
//
// A block takes one row and one part of the frames, 16 at a time, and reads X once for all heads.
// Each warp streams its own 128 columns through its own ring, with the heads as the narrow operand
// of `mma`. The warps' partial scores meet in shared memory, where each thread weighs one score.
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int row_bytes = folded_columns * 2;
constexpr int stage_bytes = folded_frames * row_bytes;
constexpr int slices = folded_columns / 16;
// Weights may reach 2^8 before the peak is moved, so that the sums are seldom rescaled.
constexpr float headroom = 8;

template <int HeadTiles>
class Folded {
 public:
  static constexpr int padded_heads = HeadTiles * 8;

  INLINE explicit Folded(const FoldedParameters& p)
      : p_(p),
        lane_(lane_index()),
        warp_(warp_index()),
        width_(p.heads * head_size),
        ring_(dynamic_shared() + warp_ * p.stages * stage_bytes),
        scores_(reinterpret_cast<float*>(dynamic_shared() + warp_count() * p.stages * stage_bytes)),
        factors_(scores_ + warp_count() * padded_heads * folded_score_pitch),
        weights_(reinterpret_cast<__half*>(factors_ + padded_heads)) {}

  INLINE void run() {
    release_next_kernel();
    const int slot = p_.slots[blockIdx.x];
    const int begin = blockIdx.y * p_.part_frames;
    const int end = slot < 0 ? 0 : min(p_.frames, begin + p_.part_frames);
    const uint16_t* sequence = p_.sequences + int64_t{slot} * p_.frames * width_;
    const uint64_t policy = cache_policy(p_.streaming);
    const int ahead = p_.stages - 1;
    for (int i = 0; i < ahead; ++i) fetch(sequence, begin + i * folded_frames, end, i, policy);
    for (int i = threadIdx.x; i < padded_heads * folded_weight_pitch; i += blockDim.x)
      weights_[i] = 0;
    if (threadIdx.x < padded_heads) factors_[threadIdx.x] = 1;
    wait_for_inputs();
    load_queries();
    for (int c = threadIdx.x; c < width_ && blockIdx.y == 0; c += blockDim.x) {
      p_.row_bias[int64_t{blockIdx.x} * width_ + c] =
          slot < 0 || p_.bias == nullptr ? 0 : p_.bias[c];
    }

    for (int first = begin, stage = 0, vacant = ahead; first < end; first += folded_frames) {
      __syncwarp();
      fetch(sequence, first + ahead * folded_frames, end, vacant, policy);
      wait_for_copies(ahead);
      __syncwarp();
      const uint32_t tile = shared_address(ring_) + stage * stage_bytes;
      score(tile);
      __syncthreads();
      if (__syncthreads_or(weigh(end - first))) rescale();
      accumulate(tile);
      vacant = stage;
      stage = stage == ahead ? 0 : stage + 1;
    }
    finish();
  }

 private:
  // Frames past the end repeat the last.
  INLINE void fetch(const uint16_t* sequence, int first, int end, int stage,
                    uint64_t policy) const {
    if (first < end) {
      const uint16_t* column = sequence + warp_ * folded_columns + lane_ % 16 * 8;
#pragma unroll
      for (int i = 0; i < folded_frames / 2; ++i) {
        const int row = 2 * i + lane_ / 16;
        copy_async_with(
            shared_address(ring_) + stage * stage_bytes + swizzled<row_bytes>(row, lane_ % 16),
            column + min(first + row, end - 1) * width_, policy);
      }
    }
    commit_copies();
  }

  INLINE void load_queries() {
#pragma unroll
    for (int n = 0; n < HeadTiles; ++n) {
      const int64_t item = int64_t{blockIdx.x} * p_.heads + min(n * 8 + lane_ / 4, p_.heads - 1);
      const auto* pairs =
          reinterpret_cast<const uint32_t*>(p_.queries + item * width_ + warp_ * folded_columns);
#pragma unroll
      for (int i = 0; i < 2 * slices; ++i) queries_[i / 2][n][i % 2] = pairs[i * 4 + lane_ % 4];
    }
  }

  INLINE int head_of(int n, int i) const { return n * 8 + lane_ % 4 * 2 + i % 2; }

  // Partial scores are [warps, heads, frames].
  INLINE void score(uint32_t tile) const {
    float scores[HeadTiles][4] = {};
#pragma unroll
    for (int k = 0; k < slices; ++k) {
      uint32_t x[4];
      load_matrices(x, tile + swizzled<row_bytes>(lane_ % 16, 2 * k + lane_ / 16));
#pragma unroll
      for (int n = 0; n < HeadTiles; ++n) mma(scores[n], x, queries_[k][n][0], queries_[k][n][1]);
    }
#pragma unroll
    for (int i = 0; i < HeadTiles * 4; ++i) {
      scores_[(warp_ * padded_heads + head_of(i / 4, i)) * folded_score_pitch + lane_ / 4 +
              i % 4 / 2 * 8] = scores[i / 4][i % 4];
    }
  }

  // Returns whether this thread's head moved its peak.
  INLINE bool weigh(int frames) {
    const int head = threadIdx.x / folded_frames, frame = threadIdx.x % folded_frames;
    float sum = 0;
#pragma unroll
    for (int w = 0; w < padded_heads / 2; ++w) {
      if (w < warp_count()) sum += scores_[(w * padded_heads + head) * folded_score_pitch + frame];
    }
    const float score = frame < frames ? sum * score_scale : -INFINITY;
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
    for (int i = 0; i < HeadTiles * 4; ++i) {
      const float factor = factors_[head_of(i / 4, i)];
#pragma unroll
      for (int k = 0; k < slices; ++k) sums_[k][i / 4][i % 4] *= factor;
    }
  }

  INLINE void accumulate(uint32_t tile) {
    uint32_t weights[HeadTiles][2];
#pragma unroll
    for (int i = 0; i < HeadTiles * 2; ++i) {
      const __half* row = weights_ + (i / 2 * 8 + lane_ / 4) * folded_weight_pitch;
      weights[i / 2][i % 2] = reinterpret_cast<const uint32_t*>(row)[i % 2 * 4 + lane_ % 4];
    }
#pragma unroll
    for (int k = 0; k < slices; ++k) {
      uint32_t x[4];
      load_matrices_transposed(
          x, tile + swizzled<row_bytes>(lane_ / 16 * 8 + lane_ % 8, 2 * k + lane_ / 8 % 2));
#pragma unroll
      for (int n = 0; n < HeadTiles; ++n) mma(sums_[k][n], x, weights[n][0], weights[n][1]);
    }
  }

  // The sums hold columns down and heads across, so they are turned in the warp's ring.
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
    auto* turned = reinterpret_cast<__half*>(ring_);
#pragma unroll
    for (int i = 0; i < slices * HeadTiles * 4; ++i) {
      const int k = i / 4 / HeadTiles, n = i / 4 % HeadTiles;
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
  int lane_, warp_, width_;
  uint8_t* ring_;
  float *scores_, *factors_;
  __half* weights_;
  uint32_t queries_[slices][HeadTiles][2];
  float sums_[slices][HeadTiles][4] = {};
  float peak_ = no_score, total_ = 0;
};

}  // namespace

// Each is named for the most heads that it takes.
KERNEL __launch_bounds__(128) folded_attention_8(const __grid_constant__ FoldedParameters p) {
  Folded<1>(p).run();
}
KERNEL __launch_bounds__(256) folded_attention_16(const __grid_constant__ FoldedParameters p) {
  Folded<2>(p).run();
}
KERNEL __launch_bounds__(384) folded_attention_24(const __grid_constant__ FoldedParameters p) {
  Folded<3>(p).run();
}

}  // namespace harken::kernels::cuda
