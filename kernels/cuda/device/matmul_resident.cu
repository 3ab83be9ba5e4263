// out = activation(x W^T + bias) + add for up to 8 rows of x and f16 weights, in the least time
// after x is ready.
//
// While the previous kernel runs, each block brings its whole band of W into shared memory. A warp
// then takes 128 or 512 columns of every row of the band, and loads the same columns of x straight
// into the narrow operand of `mma`. On its way a single row may be normalised, or merged from the
// parts of an attention. What follows the wait is straight-line code with one round trip to memory,
// because every further trip would queue behind the next kernel's weights.
#include "cuda/device/ptx_sm90.cuh"
#include "cuda/device/row_ending.cuh"
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

enum class Input { plain, normalised, merged };

// The band has up to 16 `Tiles` rows, and a warp takes `Steps` times 32 columns. Of each step, lane
// 4 g + t holds columns 8 t to 8 t + 7: in row g of x, and in rows g and g + 8 of each tile.
template <Input Kind, int Tiles, int Steps>
class Resident {
 public:
  INLINE explicit Resident(const ResidentParameters& p)
      : p_(p),
        g_(lane_index() / 4),
        t_(lane_index() % 4),
        warp_(warp_index()),
        column_(warp_ * Steps * 32 + t_ * 8),
        first_output_(blockIdx.x * p.band),
        outputs_(min(p.band, p.outputs - first_output_)) {
#pragma unroll
    for (int i = 0; i < 2 * Tiles; ++i)
      starts_[i] = band_row(min(i * 8 + g_, outputs_ - 1)) + column_ * 2;
  }

  INLINE void run() {
    if (!p_.patient) release_next_kernel();
    fetch();
    // The host makes sure that there is a thread for each output.
    const int row = threadIdx.x / p_.band, output = threadIdx.x % p_.band;
    const bool mine = row < p_.rows && output < outputs_;
    RowEnding ending(p_.ending, p_.mirror);
    if (mine) ending.prefetch_bias(first_output_ + output);
    const auto after_loads = [&] {
      if (mine) ending.load(row, first_output_ + output);
      if (p_.patient) release_next_kernel();
    };

    uint4 x[Steps];
    if constexpr (Kind == Input::plain) load_plain(x, after_loads);
    if constexpr (Kind == Input::normalised) load_normalised(x, after_loads);
    if constexpr (Kind == Input::merged) load_merged(x, after_loads);
    await_weights();
    multiply(x);
    __syncthreads();
    if (!mine) return;
    ending.finish(row, first_output_ + output, total(band_row(output) + output % 8 * 32 + row * 4));
  }

 private:
  INLINE Barrier landed() const { return {shared_address(shared_)}; }

  // Neighbouring rows start half a line apart, so that reading both uses every bank once.
  INLINE int band_row(int row) const {
    return p_.band_offset + row * p_.depth * 2 + (row + 1) / 2 * 64;
  }

  INLINE void fetch() const {
    const int row_bytes = p_.depth * 2;
    const uint8_t* weights = p_.weights + int64_t{first_output_} * row_bytes;
#if __CUDA_ARCH__ >= 900
    if (p_.bulk) {
      if (threadIdx.x == 0) {
        landed().initialise(1);
        publish_barriers();
        landed().arrive_expecting(outputs_ * row_bytes);
      }
      __syncthreads();
      for (int row = warp_; row < outputs_ && lane_index() == 0; row += warp_count()) {
        copy_bytes(shared_address(shared_) + band_row(row), weights + row * row_bytes, row_bytes,
                   landed(), cache_policy(true));
      }
      return;
    }
#endif
    constexpr int pieces = Steps * 4;  // Of 16 bytes, in a warp's part of a row.
    for (int i = lane_index(); i < outputs_ * pieces; i += warp_size) {
      const int at = (warp_ * pieces + i % pieces) * 16;
      copy_async(shared_address(shared_) + band_row(i / pieces) + at,
                 weights + i / pieces * row_bytes + at);
    }
    commit_copies();
  }

  INLINE void await_weights() const {
#if __CUDA_ARCH__ >= 900
    if (p_.bulk) return landed().wait(0);
#endif
    wait_for_copies(0);
    __syncwarp();
  }

  // Each of these waits for the previous kernel, and calls `after_loads` once it has asked for x.
  // Lanes past the last row repeat it; their sums are dropped.

  INLINE void load_plain(uint4 (&x)[Steps], const auto& after_loads) const {
    const __half* start = row_of<const __half>(p_.x, min(g_, p_.rows - 1)) + column_;
    wait_for_inputs();
#pragma unroll
    for (int i = 0; i < Steps; ++i) x[i] = *reinterpret_cast<const uint4*>(start + i * 32);
    after_loads();
  }

  // There is one row, and a thread for each four values. Moments are taken about one of the row's
  // own values, so they lose at most log2(depth) bits.
  INLINE void load_normalised(uint4 (&x)[Steps], const auto& after_loads) const {
    auto* moments = reinterpret_cast<float*>(shared_ + 16);
    auto* staged = reinterpret_cast<__half*>(shared_ + resident_header_bytes);
    const auto* row = static_cast<const float*>(p_.x.data);
    const int at = threadIdx.x * 4;
    float gain[4], shift[4], values[4];
    load_packet(p_.norm.gain + at, gain);
    load_packet(p_.norm.shift + at, shift);
    if (threadIdx.x >= 2 * warp_count() && threadIdx.x < 2 * resident_max_warps)
      moments[threadIdx.x] = 0;
    wait_for_inputs();
    const float pivot = row[0];
    load_packet(row + at, values);
    after_loads();

    float sum = 0, squares = 0;
#pragma unroll
    for (float& value : values) {
      value -= pivot;
      sum += value;
      squares += value * value;
    }
    const float shares[2] = {lane_sum(sum), lane_sum(squares)};
    if (lane_index() == 0) store_packet(moments + 2 * warp_, shares);
    __syncthreads();
    float all[2 * resident_max_warps], totals[4] = {};
    load_packet(moments, all);
#pragma unroll
    for (int i = 0; i < 2 * resident_max_warps; ++i) totals[i % 4] += all[i];
    const float mean = (totals[0] + totals[2]) * p_.inverse_depth;
    const float variance = fmaxf((totals[1] + totals[3]) * p_.inverse_depth - mean * mean, 0);
    const float scale = rsqrtf(variance + p_.norm.epsilon);
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = fmaf((values[i] - mean) * gain[i], scale, shift[i]);
    store_packet(staged + at, values);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Steps; ++i)
      x[i] = *reinterpret_cast<const uint4*>(staged + column_ + i * 32);
  }

  // There is one row, so its weighted parts take the places of the rows; `multiply` adds them up.
  INLINE void load_merged(uint4 (&x)[Steps], const auto& after_loads) const {
    const Parts& parts = p_.parts;
    const int part = min(g_, parts.count - 1);
    const uint16_t* start = parts.values + part * p_.depth + column_;
    const float* log_sums = parts.log_sums + part * parts.items + warp_ * 2;
    wait_for_inputs();
    float weights[2];  // Of the warp's two heads.
    load_packet(log_sums, weights);
#pragma unroll
    for (int i = 0; i < Steps; ++i) x[i] = *reinterpret_cast<const uint4*>(start + i * 32);
    after_loads();
    if (g_ >= parts.count) weights[0] = weights[1] = no_score;
#pragma unroll
    for (int head = 0; head < 2; ++head) {
      const float weight = fast_exp2(weights[head] - lane_max<warp_size, 4>(weights[head]));
      const __half2 factor = __float2half2_rn(__fdividef(weight, lane_sum<warp_size, 4>(weight)));
      const auto scaled = [&](uint32_t pair) { return bits_of(__hmul2(halves_of(pair), factor)); };
#pragma unroll
      for (int i = 2 * head; i < 2 * head + 2; ++i) {
        x[i] = {scaled(x[i].x), scaled(x[i].y), scaled(x[i].z), scaled(x[i].w)};
      }
    }
  }

  // A warp's sums for an output replace weights of that output which only this warp has read.
  INLINE void multiply(const uint4 (&x)[Steps]) const {
    constexpr int chains = Tiles == 1 ? 2 : 1;
    float sums[Tiles][chains][4] = {};
#pragma unroll
    for (int i = 0; i < Steps * Tiles; ++i) {
      const int step = i / Tiles, tile = i % Tiles;
      const auto weights = [&](int eighth) {
        return *reinterpret_cast<const uint4*>(shared_ + starts_[eighth] + step * 64);
      };
      const uint4 upper = weights(2 * tile), lower = weights(2 * tile + 1);
      mma(sums[tile][0], {upper.x, lower.x, upper.y, lower.y}, x[step].x, x[step].y);
      mma(sums[tile][chains - 1], {upper.z, lower.z, upper.w, lower.w}, x[step].z, x[step].w);
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 2 * Tiles; ++i) {
      const auto sum = [&](int c) {
        return chains == 1 ? sums[i / 2][0][c] : sums[i / 2][0][c] + sums[i / 2][chains - 1][c];
      };
      float pair[2] = {sum(i % 2 * 2), sum(i % 2 * 2 + 1)};
      if constexpr (Kind == Input::merged) pair[0] = lane_sum<4>(pair[0] + pair[1]);
      auto* to = reinterpret_cast<float*>(shared_ + starts_[i] + g_ * 32 - t_ * 8);
      if (i * 8 + g_ < outputs_) store_packet(to, pair);
    }
  }

  INLINE float total(int start) const {
    float sums[2] = {};
#pragma unroll
    for (int warp = 0; warp < resident_max_warps; ++warp) {
      const float sum = *reinterpret_cast<const float*>(shared_ + start +
                                                        min(warp, warp_count() - 1) * Steps * 64);
      sums[warp % 2] += warp < warp_count() ? sum : 0;
    }
    return sums[0] + sums[1];
  }

  const ResidentParameters& p_;
  uint8_t* shared_ = dynamic_shared();
  int g_, t_, warp_, column_, first_output_, outputs_;
  int starts_[2 * Tiles];  // Of this lane's weights in each 8 rows; rows past the last repeat it.
};

}  // namespace

// The limits on registers let any two neighbours in a decoder layer share a multiprocessor.
#define RESIDENT(kind, tiles, steps, registers)                                           \
  extern "C" __global__ void __maxnreg__(registers)                                       \
      resident_##kind##_##tiles##_##steps(const __grid_constant__ ResidentParameters p) { \
    Resident<Input::kind, tiles, steps>(p).run();                                         \
  }

RESIDENT(plain, 1, 4, 72)
RESIDENT(plain, 3, 4, 72)
RESIDENT(plain, 1, 16, 96)
RESIDENT(normalised, 1, 4, 72)
RESIDENT(normalised, 2, 4, 72)
RESIDENT(normalised, 3, 4, 72)
RESIDENT(merged, 1, 4, 72)

}  // namespace harken::kernels::cuda
