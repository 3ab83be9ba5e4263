// Attention straight on a remembered sequence X [frames, width]: for each head h of a row,
// result[h] = softmax(query[h] X^T / 8) X, where query[h] already holds the key projection.
//
// A block takes one row and one part of the frames, 16 or 32 at a time, and reads X once for all
// heads. The frames pass through a ring in shared memory. Each warp takes 128 of their columns,
// with the heads as the narrow operand of `mma`. The warps' partial scores meet in shared memory,
// where each thread weighs one score of each 16 frames.
//
// Where X is 8-bit levels, with a peak for each warp's columns of a frame, a warp rounds its
// queries too and scores in integers. For the second product it widens the levels, and scales the
// weights.
#include <type_traits>

#include "cuda/device/levels.cuh"
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int slices = folded_columns / 16;
// Weights may reach 2^8 before the peak is moved, so that the sums are seldom rescaled.
constexpr float headroom = 8;
// Peaks are divided by this power of two, so that scaled weights stay within f16.
constexpr float level_unit = 128;

template <int MaxHeads, bool Rounded = false, int Slabs = 1>
class Folded {
 public:
  static constexpr int head_tiles = (MaxHeads + 7) / 8, padded_heads = head_tiles * 8,
                       max_warps = MaxHeads / 2;
  static constexpr int frames = Slabs * folded_slab, weight_pitch = folded_weight_pitch(frames);
  static constexpr int warp_scores = frames * folded_max_heads;
  static constexpr int element = Rounded ? 1 : 2, warp_bytes = folded_columns * element;
  static constexpr int steps = warp_bytes / 32;  // Of `mma` along a warp's columns.

  INLINE explicit Folded(const FoldedParameters& p)
      : p_(p),
        // Registers are short, and the compiler would read the thread's index again and again.
        lane_(__shfl_sync(all_lanes, lane_index(), lane_index())),
        warp_(warp_index()),
        width_(p.heads * head_size),
        row_bytes_(folded_row_bytes(Slabs > 1 ? MaxHeads * head_size : width_, Rounded)),
        scores_(reinterpret_cast<float*>(dynamic_shared())),
        factors_(scores_ + max_warps * warp_scores),
        weights_(reinterpret_cast<__half*>(factors_ + padded_heads)),
        ring_(reinterpret_cast<uint8_t*>(weights_ + padded_heads * weight_pitch)) {}

  INLINE void run() {
    release_next_kernel();
    const int slot = p_.slots[blockIdx.x];
    const int begin = blockIdx.y * p_.part_frames;
    const int end = slot < 0 ? 0 : min(p_.frames, begin + p_.part_frames);
    const uint8_t* sequence = p_.sequences + int64_t{slot} * p_.frames * width_ * element;
    const int ahead = p_.stages - 1;

    for (int i = 0; i < ahead; ++i) fetch(sequence, begin + i * frames, end, i);
    uint16_t next_peak = peak_of(slot, begin, end);
    for (int i = threadIdx.x; i < padded_heads * weight_pitch; i += blockDim.x) weights_[i] = 0;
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

    for (int first = begin, stage = 0; first < end; first += frames) {
      const uint32_t tile = stage_start(stage) + warp_ * warp_bytes;
      const __half peak = __ushort_as_half(next_peak);
      next_peak = peak_of(slot, first + frames, end);
      wait_for_copies(ahead - 1);
      __syncwarp();
#pragma unroll
      for (int slab = 0; slab < Slabs; ++slab) score(tile, slab, peak);
      __syncthreads();
      fetch(sequence, first + ahead * frames, end, stage == 0 ? ahead : stage - 1);
      if (__syncthreads_or(weigh(end - first))) rescale();
#pragma unroll
      for (int slab = 0; slab < Slabs; ++slab) accumulate(tile, slab, peak);
      stage = stage == ahead ? 0 : stage + 1;
    }
    finish();
  }

 private:
  INLINE uint32_t stage_start(int stage) const {
    return shared_address(ring_) + stage * frames * row_bytes_;
  }

  // A warp copies the columns that it reads. Frames past the end repeat the last.
  INLINE void fetch(const uint8_t* sequence, int first, int end, int stage) const {
    constexpr int pieces = warp_bytes / 16;
    const int byte = warp_ * warp_bytes + lane_ % pieces * 16;
    if constexpr (Slabs > 1) {
      // Levels are bound by instructions, so there is no loop, and the policy is a constant. This
      // needs rows of a fixed length: with others, ptxas 13.0 emits a copy that the chip refuses.
      const auto copy_all = [&](uint64_t policy) {
#pragma unroll
        for (int i = 0; i < frames; i += warp_size / pieces) {
          const int row = i + lane_ / pieces;
          const uint32_t frame = min(first + row, end - 1);
          copy_async_with(stage_start(stage) + byte + row * row_bytes_,
                          sequence + byte + uint64_t{frame} * static_cast<uint32_t>(width_),
                          policy);
        }
      };
      if (first < end) p_.streaming ? copy_all(cache_policy(true)) : copy_all(cache_policy(false));
    } else {
#pragma unroll 2
      for (int row = lane_ / pieces; row < frames && first < end; row += warp_size / pieces) {
        copy_async_with(stage_start(stage) + row * row_bytes_ + byte,
                        sequence + min(first + row, end - 1) * width_ * element + byte,
                        cache_policy(p_.streaming));
      }
    }
    commit_copies();
  }

  // Of this warp's columns, in frame `first` + lane.
  INLINE uint16_t peak_of(int slot, int first, int end) const {
    if (!Rounded || first >= end) return 0;
    const int64_t frame = int64_t{slot} * p_.frames + min(first + lane_ % frames, end - 1);
    return __ldg(p_.peaks + frame * warp_count() + warp_);
  }

  INLINE void load_queries() {
#pragma unroll
    for (int n = 0; n < head_tiles; ++n) {
      const int64_t item = int64_t{blockIdx.x} * p_.heads + min(n * 8 + lane_ / 4, p_.heads - 1);
      const uint16_t* own = p_.queries + item * width_ + warp_ * folded_columns;
      if constexpr (Rounded) {
        round_queries(reinterpret_cast<const __half*>(own), n);
      } else {
        const auto* pairs = reinterpret_cast<const uint32_t*>(own);
#pragma unroll
        for (int i = 0; i < 2 * steps; ++i) queries_[i / 2][n][i % 2] = pairs[i * 4 + lane_ % 4];
      }
    }
  }

  INLINE void round_queries(const __half* own, int n) {
    float values[2 * steps][4], peak = 0;
#pragma unroll
    for (int i = 0; i < 2 * steps; ++i) {
      load_packet(own + i * 16 + lane_ % 4 * 4, values[i]);
#pragma unroll
      for (const float value : values[i]) peak = fmaxf(peak, fabsf(value));
    }
    peak = lane_max<4>(peak);
#pragma unroll
    for (int i = 0; i < 2 * steps; ++i)
      queries_[i / 2][n][i % 2] = pack_levels(values[i], factor_for(peak));
#pragma unroll
    for (int i = 0; i < 2; ++i)
      query_steps_[n][i] =
          __shfl_sync(all_lanes, peak, head_of(0, i) * 4) * (1 / (top_level * top_level));
  }

  // The head of sum i in tile n: each of four neighbouring lanes holds two of its 8 heads.
  INLINE int head_of(int n, int i) const { return n * 8 + lane_ % 4 * 2 + i % 2; }

  // Partial scores are [warps, frames, heads].
  INLINE void score(uint32_t tile, int slab, __half peak) const {
    std::conditional_t<Rounded, int, float> sums[head_tiles][4] = {};
#pragma unroll
    for (int k = 0; k < steps; ++k) {
      uint32_t x[4];
      load_matrices(
          x, tile + (slab * folded_slab + lane_ % 16) * row_bytes_ + lane_ / 16 * 16 + k * 32);
#pragma unroll
      for (int n = 0; n < head_tiles; ++n) mma(sums[n], x, queries_[k][n][0], queries_[k][n][1]);
    }
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const int frame = slab * folded_slab + lane_ / 4 + lower * 8;
      const float size = Rounded ? __shfl_sync(all_lanes, __half2float(peak), frame) : 1;
#pragma unroll
      for (int n = 0; n < head_tiles; ++n) {
        const auto scaled = [&](int i) {
          const auto sum = static_cast<float>(sums[n][2 * lower + i]);
          return Rounded ? sum * size * query_steps_[n][i] : sum;
        };
        float* to = scores_ + warp_ * warp_scores + frame * folded_max_heads + head_of(n, 0);
        if (n * 8 + 8 <= MaxHeads || head_of(n, 0) < MaxHeads)
          store_packet(to, {scaled(0), scaled(1)});
      }
    }
  }

  // Returns whether this thread's head moved its peak.
  INLINE bool weigh(int count) {
    const int head = warp_ * 2 + lane_ / folded_slab;
    float scores[Slabs];
#pragma unroll
    for (int slab = 0; slab < Slabs; ++slab) {
      const int frame = slab * folded_slab + lane_ % folded_slab;
      float sums[2] = {};
#pragma unroll
      for (int w = 0; w < max_warps; ++w)
        sums[w % 2] += scores_[w * warp_scores + frame * folded_max_heads + head];
      scores[slab] = frame < count ? (sums[0] + sums[1]) * score_scale : -INFINITY;
    }
    const float best = fmaxf(scores[0], scores[Slabs - 1]);
    float factor = 1;
    if (__any_sync(all_lanes, best > peak_ + headroom)) {
      const float top = fmaxf(peak_, lane_max<folded_slab>(best));
      factor = fast_exp2(peak_ - top);
      peak_ = top;
    }
    total_ *= factor;
#pragma unroll
    for (int slab = 0; slab < Slabs; ++slab) {
      const float weight = fast_exp2(scores[slab] - peak_);
      total_ += weight;
      weights_[head * weight_pitch + slab * folded_slab + lane_ % folded_slab] =
          __float2half_rn(weight);
    }
    if (lane_ % folded_slab == 0) factors_[head] = factor;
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

  // Levels are transposed in pairs, so of a slice's 16 columns the even ones come first.
  INLINE void accumulate(uint32_t tile, int slab, __half peak) {
    uint32_t weights[head_tiles][2];
#pragma unroll
    for (int i = 0; i < head_tiles * 2; ++i) {
      const __half* row = weights_ + (i / 2 * 8 + lane_ / 4) * weight_pitch + slab * folded_slab;
      weights[i / 2][i % 2] = reinterpret_cast<const uint32_t*>(row)[i % 2 * 4 + lane_ % 4];
    }
    if constexpr (Rounded) {
      const uint32_t sizes = with_next_lane(__half_as_ushort(__hmul(peak, __half{1 / level_unit})));
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        const uint32_t pair =
            __shfl_sync(all_lanes, sizes, slab * folded_slab + h * 8 + lane_ % 4 * 2);
#pragma unroll
        for (auto& both : weights) both[h] = multiply_halves(both[h], pair);
      }
    }
    const auto add = [&](int slice, const uint32_t(&x)[4]) {
#pragma unroll
      for (int n = 0; n < head_tiles; ++n) mma(sums_[slice][n], x, weights[n][0], weights[n][1]);
    };
#pragma unroll
    for (int k = 0; k < steps; ++k) {
      uint32_t x[4];
      load_matrices_transposed(
          x, tile + (slab * folded_slab + lane_ / 16 * 8 + lane_ % 8) * row_bytes_ +
                 lane_ / 8 % 2 * 16 + k * 32);
      if constexpr (Rounded) {
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          add(2 * k + i,
              {even_levels(x[i]), odd_levels(x[i]), even_levels(x[i + 2]), odd_levels(x[i + 2])});
        }
      } else {
        add(k, x);
      }
    }
  }

  // The sums hold columns down and heads across, so they are turned in the ring.
  INLINE void finish() {
    const int64_t first_item =
        int64_t{blockIdx.y} * p_.parts.items + int64_t{blockIdx.x} * p_.heads;
    const float total = lane_sum<folded_slab>(total_);
    __syncthreads();
    if (threadIdx.x % folded_slab == 0) {
      const int head = threadIdx.x / folded_slab;
      factors_[head] = total == 0 ? 0 : __fdividef(Rounded ? level_unit / top_level : 1, total);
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
      const int column = Rounded ? lane_ / 4 * 2 + i % 4 / 2 : lane_ / 4 + i % 4 / 2 * 8;
      turned[head_of(n, i) * pitch + k * 16 + column] = __float2half_rn(sums_[k][n][i % 4]);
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
  uint32_t queries_[steps][head_tiles][2];
  float query_steps_[head_tiles][2];  // What turns a sum of levels into a score, but for X's peak.
  float sums_[slices][head_tiles][4] = {};
  float peak_ = no_score, total_ = 0;
};

}  // namespace

#define FOLDED(name, heads, ...)                                                          \
  KERNEL __launch_bounds__(heads * 16) name(const __grid_constant__ FoldedParameters p) { \
    Folded<heads, __VA_ARGS__>(p).run();                                                  \
  }

// Each is named for the most heads that it takes, and with levels for the frames of a stage.
#define FOLDED_KERNELS(heads)                                \
  FOLDED(folded_attention_##heads, heads, false, 1)          \
  FOLDED(folded_attention_##heads##_int8_16, heads, true, 1) \
  FOLDED(folded_attention_##heads##_int8_32, heads, true, 2)

FOLDED_KERNELS(8)
FOLDED_KERNELS(16)
FOLDED_KERNELS(20)

}  // namespace harken::kernels::cuda
