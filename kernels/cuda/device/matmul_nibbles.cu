// out = activation(x W^T + bias) + add for one row of x and grouped int4 weights, which are not
// decoded.
//
// A nibble masked in place is a subnormal f16, q times a power of two. A warp takes 8 rows of W and
// gives `mma` their low nibbles as rows 0 to 7 and their high nibbles as rows 8 to 15. A lane holds
// 32 adjacent weights at a time, which share a scale and an offset. The other operand has two
// columns for each of a row's four lanes: that lane's even and odd inputs, and zeros elsewhere. So
// each lane gets back the sums over its own weights, and scales only those.
//
// All blocks are resident at once, and leave room for the next kernel's. Their warps take tile
// after tile, and the loads run ahead from one into the next.
#include "cuda/device/row_ending.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int step_columns = few_rows_step(WeightFormat::int4);
constexpr int loads = 2;
constexpr int step_octets = step_columns / 8;

// In shared memory: x as [step][half of a lane's inputs][column of the operand], then a step of
// zeros, then the sum of each lane's inputs.
INLINE uint4* staged_inputs() { return reinterpret_cast<uint4*>(dynamic_shared()); }
INLINE float* staged_totals(int steps) {
  return reinterpret_cast<float*>(staged_inputs() + (steps + 1) * step_octets);
}

INLINE void stage(const FewRowsParameters& p) {
  const int octets = (p.steps + 1) * step_octets;
  for (int first = warp_index() * warp_size; first < octets; first += blockDim.x) {
    const int octet = first + lane_index();
    const uint4 x = octet * 8 < p.weights.columns ? row_of<const uint4>(p.x, 0)[octet] : uint4{};
    float total = 0;
    for (const uint32_t pair : {x.x, x.y, x.z, x.w})
      total += unpack_halves(pair).x + unpack_halves(pair).y;
    total = lane_sum<4>(total);
    if (octet >= octets) continue;
    uint4* even = staged_inputs() + octet / 16 * 16 + octet % 4 / 2 * 8 + octet % 16 / 4 * 2;
    reinterpret_cast<uint2*>(even)[octet % 2] = {__byte_perm(x.x, x.z, 0x5410),
                                                 __byte_perm(x.y, x.w, 0x5410)};
    reinterpret_cast<uint2*>(even + 1)[octet % 2] = {__byte_perm(x.x, x.z, 0x7632),
                                                     __byte_perm(x.y, x.w, 0x7632)};
    if (octet % 4 == 0) staged_totals(p.steps)[octet / 4] = total;
  }
}

INLINE void multiply_word(float (&sums)[4], uint32_t word, uint32_t x0, uint32_t x1) {
  constexpr uint32_t low = 0x000f000f, high = 0x00f000f0;
  mma(sums, {word & low, word & high, word >> 8 & low, word >> 8 & high}, x0, x1);
}

// The sum of q times x over a lane's 32 weights.
INLINE float multiply_step(const uint4& q, const uint4* inputs) {
  const uint4 first = inputs[0], second = inputs[8];
  float sums[4] = {};
  multiply_word(sums, q.x, first.x, first.y);
  multiply_word(sums, q.y, first.z, first.w);
  multiply_word(sums, q.z, second.x, second.y);
  multiply_word(sums, q.w, second.z, second.w);
  return sums[0] * 0x1p24F + sums[3] * 0x1p20F;
}

// Some steps of a lane's weights. They are loaded together, since waiting for one load means
// waiting for those issued after it.
struct Strip {
  uint4 bytes[loads];
  uint32_t terms[loads];
};

INLINE Strip load_strip(const FewRowsParameters& p, int output, int first) {
  const int part = lane_index() % 4;
  const int64_t row = min(output, p.weights.rows - 1);
  const uint8_t* bytes = p.weights.data + row * p.weights.pitch + part * 16;
  const uint32_t* terms = p.weights.group_terms + row * p.weights.groups;
  Strip strip;
#pragma unroll
  for (int i = 0; i < loads; ++i) {
    const int step = min(first + i, p.steps - 1);
    strip.bytes[i] = load_once(bytes + step * 64);
    strip.terms[i] = __ldg(terms + ((step * step_columns + part * 32) >> p.weights.group_shift));
  }
  return strip;
}

}  // namespace

KERNEL __maxnreg__(56) one_row_nibbles(const __grid_constant__ FewRowsParameters p) {
  const int line = lane_index() / 4, part = lane_index() % 4;
  const int round = gridDim.x * warp_count() * few_rows_tile;
  int output = (blockIdx.x * warp_count() + warp_index()) * few_rows_tile + line;
  Strip next = load_strip(p, output, 0);

  wait_for_inputs();
  stage(p);
  release_next_kernel();  // Only now, so that its weights do not get ahead of x.
  __syncthreads();

  const bool feeds = line / 2 == part;
  const uint4* inputs = staged_inputs() + (feeds ? line : p.steps * step_octets);
  const int stride = feeds ? step_octets : 0;
  const float* totals = staged_totals(p.steps) + part;
  for (; output - line < p.weights.rows; output += round) {
    const bool mine = part == 0 && output < p.weights.rows;
    RowEnding ending(p.ending, p.mirror);
    if (mine) ending.load(0, output);
    float sum = 0;
    for (int first = 0; first < p.steps; first += loads) {
      const bool last = first + loads >= p.steps;
      const Strip now = next;
      if (!last || output - line + round < p.weights.rows)
        next = load_strip(p, last ? output + round : output, last ? 0 : first + loads);
#pragma unroll
      for (int i = 0; i < loads; ++i) {
        const int step = min(first + i, p.steps);  // The inputs there are zeros.
        const float2 scale_and_offset = unpack_halves(now.terms[i]);
        sum += scale_and_offset.x * multiply_step(now.bytes[i], inputs + step * stride);
        sum += scale_and_offset.y * totals[4 * step];
      }
    }
    sum = lane_sum<4>(sum);
    if (mine) ending.finish(0, output, sum);
  }
}

}  // namespace harken::kernels::cuda
