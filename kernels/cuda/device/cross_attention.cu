// softmax(q k^T / 8) v for rows q [rows, heads * 64] against the cached keys and values of their
// slots, which are f16 [slots, heads, frames, 64].
//
// A block takes one head and one part of the frames. Up to 16 adjacent rows of one slot form a team
// that shares a pass, as the tall operand of `mma`. Keys and values go from memory straight into
// registers as the other operand, the first of them before the previous kernel has finished.
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int key_tiles = cross_keys / 8;
constexpr int row_floats = cross_warp_floats / cross_rows;  // Sums, then the peak and the total.

// With g = lane / 4 and t = lane % 4, a lane holds columns 8t.. and 32 + 8t.. of key g of each 8,
// and columns 8g.. of values 2t and 2t + 1 of each 8. Frames past the end repeat the last.
struct Frames {
  uint4 keys[key_tiles][2], values[key_tiles][2];

  INLINE void load(const CrossParameters& p, int64_t base, int first) {
    const int g = lane_index() / 4, t = lane_index() % 4;
    const auto at = [&](int frame) { return base + min(first + frame, p.frames - 1) * head_size; };
#pragma unroll
    for (int i = 0; i < 2 * key_tiles; ++i) {
      keys[i / 2][i % 2] = load_once(p.keys + at(i / 2 * 8 + g) + i % 2 * 32 + t * 8);
    }
#pragma unroll
    for (int i = 0; i < 2 * key_tiles; ++i) {
      values[i / 2][i % 2] = load_once(p.values + at(i / 2 * 8 + 2 * t + i % 2) + g * 8);
    }
  }

  // q is [row half][column half], in the same order of columns as the keys.
  INLINE void score(const uint4 (&q)[2][2], float (&scores)[key_tiles][4]) const {
#pragma unroll
    for (int i = 0; i < 2 * key_tiles; ++i) {
      const int tile = i % key_tiles, h = i / key_tiles;
      const uint4 &upper = q[0][h], &lower = q[1][h], &k = keys[tile][h];
      mma(scores[tile], {upper.x, lower.x, upper.y, lower.y}, k.x, k.y);
      mma(scores[tile], {upper.z, lower.z, upper.w, lower.w}, k.z, k.w);
    }
  }

  // Column c of tile j of the sums is column 8 c + j of the head.
  INLINE void weigh(const float (&scores)[key_tiles][4], float (&sums)[8][4]) const {
    const auto column = [](const uint4(&two)[2], int j) {
      const uint32_t first[4] = {two[0].x, two[0].y, two[0].z, two[0].w};
      const uint32_t second[4] = {two[1].x, two[1].y, two[1].z, two[1].w};
      return __byte_perm(first[j / 2], second[j / 2], j % 2 == 0 ? 0x5410 : 0x7632);
    };
#pragma unroll
    for (int k = 0; k < key_tiles / 2; ++k) {
      uint32_t weights[4];
      pack_weights(scores, k, weights);
#pragma unroll
      for (int j = 0; j < 8; ++j)
        mma(sums[j], weights, column(values[2 * k], j), column(values[2 * k + 1], j));
    }
  }
};

// How many rows from `row` on, stepping by `direction`, are in `slot`; at most 32.
INLINE int count_alike(const CrossParameters& p, int row, int direction, int slot) {
  const int mine = row + direction * lane_index();
  const int theirs = p.slots[min(max(mine, 0), p.rows - 1)];
  const bool alike = mine >= 0 && mine < p.rows && theirs == slot;
  return __clz(__brev(~__ballot_sync(all_lanes, alike)));
}

// Teams are counted from the start of a slot's run of rows. Gives the first at or after `row`.
INLINE int first_team(const CrossParameters& p, int row) {
  if (row == 0) return 0;
  const int slot = p.slots[row];
  const int after = count_alike(p, row, 1, slot);
  int before = 0;
  for (int more = warp_size; more == warp_size; before += more) {
    more = count_alike(p, row - 1 - before, -1, slot);
  }
  return row + min(after, (cross_rows - before % cross_rows) % cross_rows);
}

// Joins the warps' results through shared memory, and stores them. No frames give zeros.
INLINE void finish(const CrossParameters& p, int row, int rows, int head, const Softmax& softmax,
                   const float (&sums)[8][4]) {
  auto* shared = reinterpret_cast<float*>(dynamic_shared());
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    const int mine = lane_index() / 4 + 8 * h, t = lane_index() % 4;
    const float total = lane_sum<4>(softmax.total[h]);
    if (mine >= rows) continue;
    float* to = shared + threadIdx.x / warp_size * cross_warp_floats + mine * row_floats;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int j = i % 2 * 4, c = 2 * h + i / 2;
      store_packet(to + 16 * t + 4 * i,
                   {sums[j][c], sums[j + 1][c], sums[j + 2][c], sums[j + 3][c]});
    }
    if (t == 0) store_packet(to + head_size, {softmax.peak[h], total});
  }
  __syncthreads();
  for (int i = threadIdx.x; i < rows * head_size / 2; i += blockDim.x) {
    const int mine = i / (head_size / 2), column = i % (head_size / 2) * 2;
    const float* first = shared + mine * row_floats;
    float peak = no_score, total = 0, pair[2] = {};
    float2 states[cross_max_warps], terms[cross_max_warps];
#pragma unroll
    for (int w = 0; w < cross_max_warps; ++w) {
      const auto* from = reinterpret_cast<const float2*>(first + w * cross_warp_floats);
      states[w] = w < warp_count() ? from[head_size / 2] : float2{no_score, 0};
      terms[w] = w < warp_count() ? from[column / 2] : float2{};
      peak = fmaxf(peak, states[w].x);
    }
#pragma unroll
    for (int w = 0; w < cross_max_warps; ++w) {
      const float weight = fast_exp2(states[w].x - peak);
      total += weight * states[w].y;
      pair[0] += weight * terms[w].x;
      pair[1] += weight * terms[w].y;
    }
    const float scale = total == 0 ? 0 : __fdividef(1, total);
    __half* to = row_of<__half>(p.out, row + mine) + head * head_size;
    if (p.parts.values != nullptr) {
      const int64_t item = int64_t{blockIdx.y} * p.parts.items + (row + mine) * p.heads + head;
      to = reinterpret_cast<__half*>(p.parts.values) + item * head_size;
      if (column == 0) p.parts.log_sums[item] = total == 0 ? 0 : peak + __log2f(total);
    }
    store_packet(to + column, {pair[0] * scale, pair[1] * scale});
  }
  __syncthreads();
}

INLINE void attend(const CrossParameters& p, int row, int rows, int head, int slot) {
  const int64_t base = (int64_t{slot} * p.heads + head) * p.frames * head_size;
  const int end = slot < 0 ? 0 : min(p.frames, (blockIdx.y + 1) * p.part_frames);
  int first = blockIdx.y * p.part_frames + warp_index() * cross_keys;
  Frames frames;
  if (first < end) frames.load(p, base, first);
  wait_for_inputs();

  uint4 q[2][2];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int mine = row + min(lane_index() / 4 + i / 2 * 8, rows - 1);
    q[i / 2][i % 2] = *reinterpret_cast<const uint4*>(
        row_of<const __half>(p.q, mine) + head * head_size + i % 2 * 32 + lane_index() % 4 * 8);
  }

  Softmax softmax;
  float sums[8][4] = {};
  while (first < end) {
    float scores[key_tiles][4] = {};
    frames.score(q, scores);
    mask_scores(scores, end - first);
    softmax.update(scores);
    softmax.rescale(sums);
    frames.weigh(scores, sums);
    first += warp_count() * cross_keys;
    if (first < end) frames.load(p, base, first);
  }
  finish(p, row, rows, head, softmax, sums);
}

}  // namespace

// A block serves the teams that begin among its `run` rows.
KERNEL __maxnreg__(144) cross_attention(const __grid_constant__ CrossParameters p) {
  release_next_kernel();
  const int head = blockIdx.x % p.heads;
  const int begin = blockIdx.x / p.heads * p.run;
  const int end = min(begin + p.run, p.rows);
  for (int row = first_team(p, begin); row < end;) {
    const int slot = p.slots[row];
    const int rows = min(count_alike(p, row, 1, slot), cross_rows);
    attend(p, row, rows, head, slot);
    row += rows;
  }
}

// Averages the parts, weighted by their sums. All loads of eight parts are in flight at once.
KERNEL merge_attention(const __grid_constant__ MergeParameters p) {
  constexpr int batch = 8;
  const Parts& parts = p.parts;
  const int64_t at = thread_index() * 4;
  const int item = at / p.width;
  __half* out = row_of<__half>(p.out, item / p.heads) + item % p.heads * p.width + at % p.width;
  begin_kernel();
  if (item >= parts.items) return;
  float peak = no_score, total = 0, sums[4] = {};
  for (int first = 0; first < parts.count; first += batch) {
    uint2 values[batch];
    float logs[batch];
    float top = peak;
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const int64_t start = int64_t{first + i} * parts.items;
      const bool present = first + i < parts.count;
      values[i] =
          present ? *reinterpret_cast<const uint2*>(parts.values + start * p.width + at) : uint2{};
      logs[i] = present ? parts.log_sums[start + item] : -INFINITY;
    }
#pragma unroll
    for (const float log : logs) top = fmaxf(top, log);
    const float shrink = fast_exp2(peak - top);
    peak = top;
    total *= shrink;
#pragma unroll
    for (float& sum : sums) sum *= shrink;
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const float weight = fast_exp2(logs[i] - peak);
      const float2 low = unpack_halves(values[i].x), high = unpack_halves(values[i].y);
      const float terms[4] = {low.x, low.y, high.x, high.y};
      total += weight;
#pragma unroll
      for (int j = 0; j < 4; ++j) sums[j] += weight * terms[j];
    }
  }
#pragma unroll
  for (float& sum : sums) sum = __fdividef(sum, total);
  store_packet(out, sums);
}

}  // namespace harken::kernels::cuda
