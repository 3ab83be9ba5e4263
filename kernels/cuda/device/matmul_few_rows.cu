// out = activation(x W^T + bias) + add for up to 16 rows of x, where time goes to reading W.
//
// A warp takes 8 rows of W and a run of their columns. It streams them straight into registers,
// starting before the previous kernel has finished, decodes them there, and uses them as the narrow
// operand of `mma`. A sum does not care about the order of its terms, so each lane simply takes 16
// adjacent bytes and the matching columns of x, which is staged in shared memory.
#include "cuda/device/row_ending.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr uint32_t pair_of_1024 = 0x64006400;  // An integer OR-ed into it is added exactly.
constexpr uint32_t unit_terms = 0x00003c00;    // Scale 1 and offset 0.

// Decodes the weights 8 i to 8 i + 7 of 16 loaded bytes.
template <WeightFormat Format>
INLINE void decode(const uint4& bytes, uint32_t terms, int i, uint32_t (&pairs)[4]) {
  const uint32_t words[4] = {bytes.x, bytes.y, bytes.z, bytes.w};
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    __half2 q;
    if constexpr (Format == WeightFormat::f16) {
      pairs[j] = words[j];
      continue;
    } else if constexpr (Format == WeightFormat::int8) {
      const uint32_t biased = words[2 * i + j / 2] ^ 0x80808080U;
      q = __hsub2(halves_of(__byte_perm(biased, pair_of_1024, j % 2 == 0 ? 0x5150 : 0x5352)),
                  __floats2half2_rn(1152, 1152));
    } else {
      // The byte goes to both halves; the upper keeps its high nibble, which is 16 times too large.
      const uint32_t spread = __byte_perm(words[i], 0, 0x1111 * j);
      q = __hfma2(halves_of(masked_into(spread, 0x00f0000f, pair_of_1024)),
                  __floats2half2_rn(1, 0.0625F), __floats2half2_rn(-1024, -64));
    }
    pairs[j] = bits_of(__hfma2(q, __low2half2(halves_of(terms)), __high2half2(halves_of(terms))));
  }
}

// A lane's share of some steps along a row of weights.
template <WeightFormat Format>
class Strip {
 public:
  static constexpr int loads = few_rows_loads(Format);
  static constexpr int step_columns = few_rows_step(Format);

  INLINE Strip(const FewRowsParameters& p, int64_t row)
      : p_(p),
        start_(p.weights.data + row * p.weights.pitch + lane_index() % 4 * 16),
        row_terms_(p.weights.group_terms + row * p.weights.groups),
        grouped_(p.weights.group_terms != nullptr) {
#pragma unroll
    for (uint32_t& terms : terms_) terms = unit_terms;
  }

  INLINE void load(int first_step) {
#pragma unroll
    for (int i = 0; i < loads; ++i) load(first_step, i);
  }

  // Each register is refilled from `next_step` on as soon as it has been used.
  INLINE void multiply(int rows, int first_step, int next_step, float (&sums)[2][4]) {
    const int column = first_step * step_columns + lane_index() % 4 * (step_columns / 4);
    // Lanes past the last row repeat it; their sums are dropped.
    const auto x_at = [&](int row) {
      return reinterpret_cast<const uint4*>(dynamic_shared() + min(row, rows - 1) * p_.x_pitch +
                                            column * 2);
    };
    const uint4* upper = x_at(lane_index() / 4);
    const uint4* lower = x_at(lane_index() / 4 + 8);
    const auto step = [&](int i, bool tall) {
#pragma unroll
      for (int j = 0; j < step_columns / 32; ++j) {
        uint32_t pairs[4];
        decode<Format>(bytes_[i], terms_[i], j, pairs);
        const int at = i * step_columns / 8 + j;
        const uint4 x = upper[at];
        if (tall) {
          const uint4 y = lower[at];
          mma(sums[0], {x.x, y.x, x.y, y.y}, pairs[0], pairs[1]);
          mma(sums[1], {x.z, y.z, x.w, y.w}, pairs[2], pairs[3]);
        } else {
          // The same registers serve twice: rows 0 to 7 count in the first sums, 8 to 15 in the
          // second.
          mma(sums[0], {x.x, x.y, x.z, x.w}, pairs[0], pairs[2]);
          mma(sums[1], {x.x, x.y, x.z, x.w}, pairs[1], pairs[3]);
        }
      }
      load(next_step, i);
    };
    if (rows <= 8 && first_step + loads <= p_.steps) {
#pragma unroll
      for (int i = 0; i < loads; ++i) step(i, false);
      return;
    }
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      if (first_step + i >= p_.steps) break;
      rows > 8 ? step(i, true) : step(i, false);
    }
  }

 private:
  INLINE void load(int first_step, int i) {
    if (first_step + i >= p_.steps) return;

    bytes_[i] = load_once(start_ + first_step * 64 + i * 64);
    if (Format != WeightFormat::f16 && grouped_) {
      const int column = (first_step + i) * step_columns + lane_index() % 4 * (step_columns / 4);
      terms_[i] = row_terms_[column >> p_.weights.group_shift];
    }
  }

  const FewRowsParameters& p_;
  const uint8_t* start_;
  const uint32_t* row_terms_;
  bool grouped_;
  uint4 bytes_[loads];
  uint32_t terms_[loads];
};

// Copies rows of x to shared memory, with zeros up to `padded_bytes`.
INLINE void stage(const FewRowsParameters& p, int first_row, int rows, int padded_bytes) {
  const int bytes = p.weights.columns * 2;
  for (int at = threadIdx.x * 16; at < padded_bytes; at += blockDim.x * 16) {
    const __half* from = row_of<const __half>(p.x, first_row) + (at < bytes ? at / 2 : 0);
    for (int row = 0; row < rows; ++row) {
      copy_async(shared_address(dynamic_shared()) + row * p.x_pitch + at,
                 from + row * p.x.strides[2], min(max(bytes - at, 0), 16));
    }
  }
  commit_copies();
}

// `splits` and `tiles` are powers of two. blockIdx.y counts runs of `block_rows` rows.
template <WeightFormat Format>
INLINE void multiply(const FewRowsParameters& p) {
  const int lane = lane_index(), warp = warp_index();
  const int tile = warp & (p.tiles - 1);
  const int split = warp >> (__ffs(p.tiles) - 1);
  const int width = p.tiles * few_rows_tile;
  const int outputs = p.weights.rows;
  Strip<Format> strip(p, min(blockIdx.x * width + tile * few_rows_tile + lane / 4, outputs - 1));
  int step = split * strip.loads;
  strip.load(step);

  const int first_row = blockIdx.y * p.block_rows;
  const int rows = min(p.block_rows, p.rows - first_row);
  const int my_column = threadIdx.x & (width - 1);
  const int my_row = threadIdx.x >> (__ffs(width) - 1);
  const int column = blockIdx.x * width + my_column;
  const bool mine = my_row < rows && column < outputs;
  const float scale = mine && p.weights.row_terms != nullptr ? p.weights.row_terms[2 * column] : 1;
  RowEnding ending(p.ending, p.mirror);
  if (mine) ending.prefetch_bias(column);
  wait_for_inputs();

  if (mine) ending.load(first_row + my_row, column);
  stage(p, first_row, rows, p.steps * strip.step_columns * 2);
  release_next_kernel();  // Only now, so that its weights do not get ahead of x.
  wait_for_copies(0);
  __syncthreads();
  float sums[2][4] = {};
  for (; step < p.steps; step += p.splits * strip.loads) {
    strip.multiply(rows, step, step + p.splits * strip.loads, sums);
  }
  if (rows <= 8) {
    sums[1][0] = sums[1][2];
    sums[1][1] = sums[1][3];
  }

  // Partial sums are [splits, rows, width].
  auto* partial = reinterpret_cast<float*>(dynamic_shared() + p.sums_offset);
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    const int row = lane / 4 + 8 * h;
    if (row >= rows) continue;
    store_packet(partial + (split * rows + row) * width + tile * few_rows_tile + lane % 4 * 2,
                 {sums[0][2 * h] + sums[1][2 * h], sums[0][2 * h + 1] + sums[1][2 * h + 1]});
  }
  __syncthreads();
  if (!mine) return;
#pragma unroll 1
  for (int row = my_row; row < rows; row += p.splits * (warp_size / few_rows_tile)) {
    if (row != my_row) ending.load(first_row + row, column);
    float sum = 0;
#pragma unroll
    for (int s = 0; s < few_rows_max_warps; ++s) {
      if (s < p.splits) sum += partial[(s * rows + row) * width + my_column];
    }
    ending.finish(first_row + row, column, sum * scale);
  }
}

}  // namespace

KERNEL __maxnreg__(96) few_rows_f16(const __grid_constant__ FewRowsParameters p) {
  multiply<WeightFormat::f16>(p);
}

KERNEL __maxnreg__(80) few_rows_int8(const __grid_constant__ FewRowsParameters p) {
  multiply<WeightFormat::int8>(p);
}

KERNEL __maxnreg__(72) few_rows_int4(const __grid_constant__ FewRowsParameters p) {
  multiply<WeightFormat::int4>(p);
}

}  // namespace harken::kernels::cuda
