// out = gelu(x W^T + bias) + add for up to 16 rows of x, where time goes to latency and to reading
// W.
//
// A warp takes 8 rows of W and a run of their columns. It loads them straight into registers before
// the previous kernel has finished, and uses them as the narrow operand of `mma`. A sum does not
// care about the order of its terms, so each lane simply takes 16 adjacent bytes and the matching
// columns of x. x is staged in shared memory as f16, and on its way may be normalised, or merged
// from the parts of an attention.
#include "cuda/device/softmax.cuh"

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
      q = __hfma2(halves_of((spread & 0x00f0000fU) | pair_of_1024), __floats2half2_rn(1, 0.0625F),
                  __floats2half2_rn(-1024, -64));
    }
    pairs[j] = bits_of(__hfma2(q, __low2half2(halves_of(terms)), __high2half2(halves_of(terms))));
  }
}

// A lane's share of some steps along a row of weights.
template <WeightFormat Format>
struct Strip {
  static constexpr int loads = few_rows_loads(Format);
  static constexpr int step_columns = few_rows_step(Format);
  uint4 bytes[loads];
  uint32_t terms[loads];

  INLINE void load(const FewRowsParameters& p, int64_t row, int first_step) {
    const Weights& weights = p.weights;
    const int quarter = lane_index() % 4;
    const uint8_t* start = weights.data + row * weights.pitch + first_step * 64 + quarter * 16;
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      if (first_step + i >= p.steps) break;
      bytes[i] = load_once(start + i * 64);
      terms[i] = unit_terms;
      if (Format != WeightFormat::f16 && weights.group_terms != nullptr) {
        const int column = (first_step + i) * step_columns + quarter * (step_columns / 4);
        terms[i] = weights.group_terms[row * weights.groups + (column >> weights.group_shift)];
      }
    }
  }

  INLINE void multiply(const FewRowsParameters& p, int rows, int first_step,
                       float (&sums)[2][4]) const {
    const int row = lane_index() / 4;
    const int column = first_step * step_columns + lane_index() % 4 * (step_columns / 4);
    // Lanes past the last row repeat it; their sums are dropped.
    const auto* upper = reinterpret_cast<const uint4*>(dynamic_shared() +
                                                       min(row, rows - 1) * p.x_pitch + column * 2);
    const auto* lower = reinterpret_cast<const uint4*>(
        dynamic_shared() + min(row + 8, rows - 1) * p.x_pitch + column * 2);
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      if (first_step + i >= p.steps) break;
#pragma unroll
      for (int j = 0; j < step_columns / 32; ++j) {
        uint32_t pairs[4];
        decode<Format>(bytes[i], terms[i], j, pairs);
        const int at = i * step_columns / 8 + j;
        const uint4 x = upper[at];
        const uint4 y = rows > 8 ? lower[at] : uint4{};
        mma(sums[0], {x.x, y.x, x.y, y.y}, pairs[0], pairs[1]);
        mma(sums[1], {x.z, y.z, x.w, y.w}, pairs[2], pairs[3]);
      }
    }
  }
};

// Copies `bytes` from global to shared memory and adds zeros up to `padded_bytes`.
INLINE void copy_run(uint8_t* to, const void* from, int bytes, int padded_bytes) {
  for (int at = threadIdx.x * 16; at < padded_bytes; at += blockDim.x * 16) {
    copy_async(shared_address(to + at), static_cast<const uint8_t*>(from) + (at < bytes ? at : 0),
               min(max(bytes - at, 0), 16));
  }
}

INLINE void await_runs() {
  commit_copies();
  wait_for_copies(0);
  __syncthreads();
}

INLINE __half* staged_row(const FewRowsParameters& p, int row) {
  return reinterpret_cast<__half*>(dynamic_shared() + row * p.x_pitch);
}

INLINE void stage_plain(const FewRowsParameters& p, int first_row, int rows, int padded_depth) {
  for (int row = 0; row < rows; ++row) {
    copy_run(dynamic_shared() + row * p.x_pitch, row_of<const __half>(p.x, first_row + row),
             p.weights.columns * 2, padded_depth * 2);
  }
  await_runs();
}

// The raw area holds the gain, the shift and the rows. The depth needs no padding.
INLINE void stage_normalised(const FewRowsParameters& p, int rows) {
  const int depth = p.weights.columns;
  uint8_t* raw = dynamic_shared() + p.raw_offset;
  for (int row = 0; row < rows; ++row) {
    copy_run(raw + (2 + row) * depth * 4, row_of<const float>(p.x, row), depth * 4, depth * 4);
  }
  await_runs();
  const auto* gain = reinterpret_cast<const float*>(raw);
  const float* shift = gain + depth;
  // With warps to spare, several take each row: all find its moments, and each writes a share.
  const int sharers = max(warp_count() / rows, 1);
  for (int job = warp_index(); job < rows * sharers; job += warp_count()) {
    const int row = job / sharers;
    const float* x = gain + (2 + row) * depth;
    // Moments about one of the row's own values lose at most log2(depth) bits.
    const float pivot = x[0];
    float sum = 0, squares = 0;
#pragma unroll 2
    for (int column = lane_index() * 4; column < depth; column += warp_size * 4) {
      const float4 v = *reinterpret_cast<const float4*>(x + column);
      const float4 d = {v.x - pivot, v.y - pivot, v.z - pivot, v.w - pivot};
      sum += (d.x + d.y) + (d.z + d.w);
      squares += (d.x * d.x + d.y * d.y) + (d.z * d.z + d.w * d.w);
    }
    const float share = __frcp_rn(depth);
    const float offset = lane_sum(sum) * share;
    const float variance = fmaxf(lane_sum(squares) * share - offset * offset, 0);
    const float mean = pivot + offset;
    const float scale = rsqrtf(variance + p.norm.epsilon);
    for (int column = (job % sharers * warp_size + lane_index()) * 4; column < depth;
         column += sharers * warp_size * 4) {
      float values[4], gains[4], shifts[4];
      load_packet(x + column, values);
      load_packet(gain + column, gains);
      load_packet(shift + column, shifts);
#pragma unroll
      for (int i = 0; i < 4; ++i) values[i] = (values[i] - mean) * scale * gains[i] + shifts[i];
      store_packet(staged_row(p, row) + column, values);
    }
  }
  __syncthreads();
}

// The raw area holds the parts' values, then their sums. The depth needs no padding.
INLINE void stage_merged(const FewRowsParameters& p, int rows) {
  const Parts& parts = p.parts;
  const int depth = p.weights.columns;
  const int value_bytes = parts.count * rows * depth * 2;
  const int sum_bytes = parts.count * parts.items * 4;
  uint8_t* raw = dynamic_shared() + p.raw_offset;
  copy_run(raw, parts.values, value_bytes, value_bytes);
  copy_run(raw + value_bytes, parts.log_sums, sum_bytes, sum_bytes);
  await_runs();
  for (int at = threadIdx.x * 4; at < rows * depth; at += blockDim.x * 4) {
    float values[4];
    merge_parts(reinterpret_cast<const __half*>(raw) + at, rows * depth,
                reinterpret_cast<const float*>(raw + value_bytes) + at / head_size, parts.items,
                parts.count, values);
    store_packet(staged_row(p, at / depth) + at % depth, values);
  }
  __syncthreads();
}

// What one output needs besides its sum. It is loaded early, to be there when the sum is.
struct Extras {
  float scale = 1, bias = 0, add = 0;
  int cell = -1;

  INLINE void load(const FewRowsParameters& p, int row, int column) {
    const Ending& ending = p.ending;
    if (p.weights.row_terms != nullptr) scale = p.weights.row_terms[2 * column];
    if (ending.bias.data != nullptr) bias = static_cast<const float*>(ending.bias.data)[column];
    if (ending.add.data != nullptr) add = row_of<const float>(ending.add, row)[column];
    if (p.mirror.cells != nullptr) cell = p.mirror.cells[row];
  }

  INLINE void finish(const FewRowsParameters& p, int row, int column, float sum) const {
    float value = sum * scale + bias;
    if (p.ending.gelu) value = quick_gelu(value);
    value += add;
    store(p.ending.out, row * p.ending.out.strides[2] + column, value);
    if (cell < 0) return;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int at = column - p.mirror.first_columns[i];
      if (at >= 0 && at < p.mirror.width) {
        p.mirror.caches[i][int64_t{cell} * p.mirror.width + at] =
            __half_as_ushort(__float2half_rn(value));
      }
    }
  }
};

// `splits` and `tiles` are powers of two. blockIdx.y counts runs of `block_rows` rows.
template <WeightFormat Format>
INLINE void multiply(const FewRowsParameters& p) {
  release_next_kernel();
  const int lane = lane_index(), warp = warp_index();
  const int tile = warp & (p.tiles - 1);
  const int split = warp >> (__ffs(p.tiles) - 1);
  const int width = p.tiles * few_rows_tile;
  const int outputs = p.weights.rows;
  const int weight_row = min(blockIdx.x * width + tile * few_rows_tile + lane / 4, outputs - 1);
  Strip<Format> strip;
  int step = split * strip.loads;
  strip.load(p, weight_row, step);

  const int first_row = blockIdx.y * p.block_rows;
  const int rows = min(p.block_rows, p.rows - first_row);
  const int my_column = threadIdx.x & (width - 1);
  const int my_row = threadIdx.x >> (__ffs(width) - 1);
  const int column = blockIdx.x * width + my_column;
  if (my_row == 0 && column < outputs) {
    if (p.ending.bias.data != nullptr)
      prefetch(static_cast<const float*>(p.ending.bias.data) + column);
    if (p.weights.row_terms != nullptr) prefetch(p.weights.row_terms + 2 * column);
  }
  if (p.norm.gain != nullptr) {
    const int bytes = p.weights.columns * 4;
    copy_run(dynamic_shared() + p.raw_offset, p.norm.gain, bytes, bytes);
    copy_run(dynamic_shared() + p.raw_offset + bytes, p.norm.shift, bytes, bytes);
  }
  prefetch(p.lookahead);
  wait_for_inputs();

  Extras extras;
  if (my_row < rows && column < outputs) extras.load(p, first_row + my_row, column);
  if (p.norm.gain != nullptr) {
    stage_normalised(p, rows);
  } else if (p.parts.values != nullptr) {
    stage_merged(p, rows);
  } else {
    stage_plain(p, first_row, rows, p.steps * strip.step_columns);
  }

  float sums[2][4] = {};
  while (true) {
    strip.multiply(p, rows, step, sums);
    step += p.splits * strip.loads;
    if (step >= p.steps) break;
    strip.load(p, weight_row, step);
  }

  // Partial sums are [splits, rows, width].
  auto* partial = reinterpret_cast<float*>(dynamic_shared() + p.sums_offset);
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    const int row = lane / 4 + 8 * h;
    if (row >= rows) continue;
    *reinterpret_cast<float2*>(partial + (split * rows + row) * width + tile * few_rows_tile +
                               lane % 4 * 2) = {sums[0][2 * h] + sums[1][2 * h],
                                                sums[0][2 * h + 1] + sums[1][2 * h + 1]};
  }
  __syncthreads();
  if (column >= outputs) return;
  for (int row = my_row; row < rows; row += p.splits * (warp_size / few_rows_tile)) {
    if (row != my_row) extras.load(p, first_row + row, column);
    float sum = 0;
#pragma unroll 4
    for (int s = 0; s < p.splits; ++s) sum += partial[(s * rows + row) * width + my_column];
    extras.finish(p, first_row + row, column, sum);
  }
}

}  // namespace

#define FEW_ROWS(format)                                               \
  KERNEL __launch_bounds__(few_rows_max_warps* warp_size, 2)           \
      few_rows_##format(const __grid_constant__ FewRowsParameters p) { \
    multiply<WeightFormat::format>(p);                                 \
  }

FEW_ROWS(f16)
FEW_ROWS(int8)
FEW_ROWS(int4)

}  // namespace harken::kernels::cuda
