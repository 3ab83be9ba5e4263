// Rounds the operands of 8-bit products, and the slots of rounded memories.
//
// A row of an operand gets one scale, so a single large value would leave the others few levels.
// Each run of 256 columns is therefore first turned by one fixed rotation, random signs and then a
// Hadamard matrix, which spreads such a value over its run. Weights and inputs both pass through
// here, so their products are unchanged, and the order of the rotated columns does not matter.
#include "cuda/device/levels.cuh"

namespace harken::kernels::cuda {
namespace {

// A warp holds a run as a 16 by 16 matrix X, eight values a lane. H X H / 16 takes four `mma`.
class Rotation {
 public:
  INLINE Rotation() : signs_(mix_bits(lane_index() + 1)) {
    const int row = lane_index() / 4, column = lane_index() % 4 * 2;
    const auto sign = [&](int c) { return __popc(row & c) % 2 == 0 ? 1.0F : -1.0F; };
    whole_ = pack_halves(sign(column), sign(column + 1));
    sixteenth_ = pack_halves(sign(column) / 16, sign(column + 1) / 16);
  }

  INLINE void apply(const uint4& run, float (&to)[8]) const {
    constexpr uint32_t negate = 0x80008000;
    const auto flipped = [&](uint32_t pair, int i) { return pair ^ (signs_ << i & negate); };
    const uint32_t h[4] = {sixteenth_, sixteenth_, sixteenth_, sixteenth_ ^ negate};
    float left[4] = {}, right[4] = {}, first[4] = {}, second[4] = {};
    mma(left, h, flipped(run.x, 0), flipped(run.y, 1));
    mma(right, h, flipped(run.z, 2), flipped(run.w, 3));
    const uint32_t half_way[4] = {pack_halves(left[0], left[1]), pack_halves(left[2], left[3]),
                                  pack_halves(right[0], right[1]), pack_halves(right[2], right[3])};
    mma(first, half_way, whole_, whole_);
    mma(second, half_way, whole_, whole_ ^ negate);
#pragma unroll
    for (int i = 0; i < 8; ++i) to[i] = i < 4 ? first[i] : second[i - 4];
  }

 private:
  uint32_t signs_, whole_, sixteenth_;
};

INLINE uint4 pack_eight(const float (&x)[8]) {
  return {pack_halves(x[0], x[1]), pack_halves(x[2], x[3]), pack_halves(x[4], x[5]),
          pack_halves(x[6], x[7])};
}

// Clears all but the first `count` of eight f16.
INLINE uint4 first_of(const uint4& eight, int count) {
  if (count >= 8) return eight;
  const auto kept = [&](int word) {
    return __funnelshift_lc(~0U, 0, max(16 * count - 32 * word, 0));
  };
  return {eight.x & kept(0), eight.y & kept(1), eight.z & kept(2), eight.w & kept(3)};
}

INLINE uint32_t pack_floats(const float* values, float factor) {
  uint16_t pairs[2] = {};
#if __CUDA_ARCH__ >= 900
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;"
        : "=h"(pairs[i])
        : "f"(values[2 * i + 1] * factor), "f"(values[2 * i] * factor));
  }
#endif
  return pairs[0] | uint32_t{pairs[1]} << 16;
}

// Joins the warps' values by `reduce`, a reduction over lanes. Each call needs its own `partial`.
template <typename Reduce>
INLINE float over_block(float value, float (&partial)[rounding_max_warps], Reduce reduce) {
  value = reduce(value);
  if (warp_count() == 1) return value;
  if (lane_index() == 0) partial[threadIdx.x / warp_size] = value;
  __syncthreads();
  return reduce(lane_index() < warp_count() ? partial[lane_index()] : 0);
}

// The last rows were written last, so they are the likeliest to be in the cache.
INLINE int own_row() { return gridDim.x - 1 - blockIdx.x; }
INLINE int own_column(int run) { return (run * blockDim.x + threadIdx.x) * 8; }

INLINE int64_t own_offset(const RoundParameters& p) {
  const uint32_t batch = own_row() / static_cast<uint32_t>(p.rows);
  return offset_of(p.x, batch / p.inner_batches, batch % p.inner_batches,
                   own_row() - batch * p.rows, 0);
}

INLINE void rotate_and_round(const RoundParameters& p, const uint4 (&runs)[rotated_runs]) {
  __shared__ float partial[rounding_max_warps];
  const Rotation rotation;
  float values[rotated_runs][8];
  float peak = 0, poison = 0;
#pragma unroll
  for (int r = 0; r < rotated_runs; ++r) {
    rotation.apply(runs[r], values[r]);
#pragma unroll
    for (const float value : values[r]) peak = fmaxf(peak, fabsf(value));
    poison = fmaf(values[r][0], 0, poison);  // A NaN has spread over its run, and must not be lost.
  }
  peak = over_block(peak + poison, partial, [](float x) { return lane_peak(x); });
  const bool floats = p.rounding == Rounding::fp8;
  const float top = floats ? 448 : top_level, factor = factor_for(peak, top);
  if (threadIdx.x == 0) p.scales[own_row()] = peak / top;
  uint8_t* row = p.levels + int64_t{own_row()} * p.runs * rotated_run;
#pragma unroll
  for (int r = 0; r < rotated_runs; ++r) {
    if (own_column(r) >= p.runs * rotated_run) continue;
    *reinterpret_cast<uint2*>(row + own_column(r)) =
        floats ? uint2{pack_floats(values[r], factor), pack_floats(values[r] + 4, factor)}
               : uint2{pack_levels(values[r], factor), pack_levels(values[r] + 4, factor)};
  }
}

// Where a thread of the two kernels that recode has its eight values. Null past the end.
struct Octet {
  __half* values = nullptr;
  uint2* levels = nullptr;  // Null as well for a negative slot.
  __half* peak = nullptr;

  INLINE explicit Octet(const RecodeParameters& p) {
    const uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    const uint32_t frame = index / p.octets, octet = index % p.octets;
    const int clip = blockIdx.y / p.heads, head = blockIdx.y % p.heads;
    if (frame >= p.frames) return;
    values =
        static_cast<__half*>(p.values.data) + offset_of(p.values, clip, head, frame, 0) + 8 * octet;
    const int slot = p.slots[clip];
    if (slot < 0) return;
    levels = reinterpret_cast<uint2*>(static_cast<uint32_t*>(p.levels.data) +
                                      offset_of(p.levels, slot, head, frame, 0)) +
             octet;
    peak = static_cast<__half*>(p.peaks.data) + offset_of(p.peaks, slot, head, frame, 0) +
           (p.wide_groups ? octet / 16 : octet / 8);
  }
};

}  // namespace

#define ROUNDING(name)                                    \
  KERNEL __launch_bounds__(rounding_max_warps* warp_size) \
      name(const __grid_constant__ RoundParameters p)

ROUNDING(round_rows) {
  const __half* row = static_cast<const __half*>(p.x.data) + own_offset(p);
  begin_kernel();
  uint4 runs[rotated_runs] = {};
#pragma unroll
  for (int r = 0; r < rotated_runs; ++r) {
    if (own_column(r) < p.columns) runs[r] = *reinterpret_cast<const uint4*>(row + own_column(r));
  }
#pragma unroll
  for (int r = 0; r < rotated_runs; ++r) runs[r] = first_of(runs[r], p.columns - own_column(r));
  rotate_and_round(p, runs);
}

// A row is a multiple of 8 wide.
ROUNDING(round_normalised) {
  __shared__ float partial[2][rounding_max_warps];
  const auto sum_of = [](float x) { return lane_sum(x); };
  const int64_t row = own_offset(p);
  const float share = __frcp_rn(p.columns);
  begin_kernel();
  float x[rotated_runs][8] = {};
  const auto load = [&](const auto* start) {
#pragma unroll
    for (int r = 0; r < rotated_runs; ++r) {
      if (own_column(r) < p.columns) load_packet(start + row + own_column(r), x[r]);
    }
  };
  p.x.half ? load(static_cast<const __half*>(p.x.data)) : load(static_cast<const float*>(p.x.data));
  float sum = 0, squares = 0;
#pragma unroll
  for (const auto& v : x) sum += ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7]));
  const float mean = over_block(sum, partial[0], sum_of) * share;
#pragma unroll
  for (int r = 0; r < rotated_runs; ++r) {
    if (own_column(r) >= p.columns) continue;
#pragma unroll
    for (float& value : x[r]) {
      value -= mean;
      squares += value * value;
    }
  }
  const float scale = rsqrtf(over_block(squares, partial[1], sum_of) * share + p.norm.epsilon);
  uint4 runs[rotated_runs] = {};
#pragma unroll
  for (int r = 0; r < rotated_runs; ++r) {
    if (own_column(r) >= p.columns) continue;
    float gain[8], shift[8];
    load_packet(p.norm.gain + own_column(r), gain);
    load_packet(p.norm.shift + own_column(r), shift);
#pragma unroll
    for (int i = 0; i < 8; ++i) x[r][i] = x[r][i] * scale * gain[i] + shift[i];
    runs[r] = pack_eight(x[r]);
  }
  rotate_and_round(p, runs);
}

ROUNDING(round_weights) {
  begin_kernel();
  uint4 runs[rotated_runs] = {};
#pragma unroll
  for (int r = 0; r < rotated_runs; ++r) {
    if (own_column(r) >= p.columns) continue;
    float values[8];
    load_weights(p.weights, own_row(), own_column(r), values);
    runs[r] = first_of(pack_eight(values), p.columns - own_column(r));
  }
  rotate_and_round(p, runs);
}

KERNEL store_rounded(const __grid_constant__ RecodeParameters p) {
  begin_kernel();
  const Octet octet(p);
  float values[8] = {}, peak = 0, poison = 0;
  if (octet.values != nullptr) load_packet(octet.values, values);
#pragma unroll
  for (const float value : values) {
    peak = fmaxf(peak, fabsf(value));
    poison = fmaf(value, 0, poison);
  }
  peak = p.wide_groups ? lane_peak<16>(peak + poison) : lane_peak<8>(peak + poison);
  if (octet.levels == nullptr) return;
  const float factor = factor_for(peak);
  *octet.levels = {pack_levels(values, factor), pack_levels(values + 4, factor)};
  if (lane_index() % (p.wide_groups ? 16 : 8) == 0) *octet.peak = __float2half_rn(peak);
}

KERNEL load_rounded(const __grid_constant__ RecodeParameters p) {
  begin_kernel();
  const Octet octet(p);
  float values[8] = {};
  if (octet.levels != nullptr) {
    load_packet(reinterpret_cast<const int8_t*>(octet.levels), values);
    const float step = __half2float(*octet.peak) / top_level;
#pragma unroll
    for (float& value : values) value *= step;
  }
  if (octet.values != nullptr) store_packet(octet.values, values);
}

}  // namespace harken::kernels::cuda
