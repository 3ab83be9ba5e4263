// softmax(q k^T / 8) v for rows q [rows, heads * 64] against the cached keys and values of their
// slots, which are f16 or 8-bit levels, [slots, heads, frames, 64].
//
// A block takes one head and one part of the frames. Up to 16 adjacent rows of one slot form a team
// that shares a pass, as the tall operand of `mma`. Keys and values go from memory straight into
// registers as the other operand, the first of them before the previous kernel has finished.
#include "cuda/device/levels.cuh"
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int key_tiles = cross_keys / 8;
constexpr int row_floats = cross_warp_floats / cross_rows;  // Sums, then the peak and the total.

// With g = lane / 4 and t = lane % 4, a lane holds columns 8t.. and 32 + 8t.. of key g of each 8,
// and columns 8g.. of values 2t and 2t + 1 of each 8. Frames past the end repeat the last.
struct Frames {
  static constexpr bool rounded = false;
  uint4 keys[key_tiles][2], values[key_tiles][2];

  // Eight of a head's queries, in the order of the keys.
  INLINE static uint4 queries(const __half* head, int half) {
    return *reinterpret_cast<const uint4*>(head + half * 32 + lane_index() % 4 * 8);
  }

  // `base` counts frames.
  INLINE void load(const CrossParameters& p, int64_t base, int first) {
    const int g = lane_index() / 4, t = lane_index() % 4;
    const auto at = [&](const void* bank, int frame) {
      return static_cast<const __half*>(bank) + base * head_size +
             min(first + frame, p.frames - 1) * head_size;
    };
#pragma unroll
    for (int i = 0; i < 2 * key_tiles; ++i) {
      keys[i / 2][i % 2] = load_once(at(p.keys, i / 2 * 8 + g) + i % 2 * 32 + t * 8);
    }
#pragma unroll
    for (int i = 0; i < 2 * key_tiles; ++i) {
      values[i / 2][i % 2] = load_once(at(p.values, i / 2 * 8 + 2 * t + i % 2) + g * 8);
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

// The same for levels. A lane holds columns 16t.. of its keys, and the peaks of frame `lane`, which
// scale the scores and the weights. The sums come out 127 times too large.
struct RoundedFrames {
  static constexpr bool rounded = true;
  uint4 keys[key_tiles];
  uint2 values[key_tiles][2];
  uint16_t key_peak, value_peak;

  // Of each four, the even ones come first.
  INLINE static uint4 queries(const __half* head, int half) {
    const uint4 q = *reinterpret_cast<const uint4*>(head + lane_index() % 4 * 16 + half * 8);
    return {__byte_perm(q.x, q.y, 0x5410), __byte_perm(q.x, q.y, 0x7632),
            __byte_perm(q.z, q.w, 0x5410), __byte_perm(q.z, q.w, 0x7632)};
  }

  INLINE void load_keys(const CrossParameters& p, int64_t base, int first) {
    const auto* start = static_cast<const uint4*>(p.keys) + base * 4 + lane_index() % 4;
#pragma unroll
    for (int i = 0; i < key_tiles; ++i)
      keys[i] = load_once(start + min(first + i * 8 + lane_index() / 4, p.frames - 1) * 4);
    key_peak = __ldg(p.key_peaks + base + min(first + lane_index(), p.frames - 1));
  }

  INLINE void load_values(const CrossParameters& p, int64_t base, int first) {
    const auto* start = static_cast<const uint2*>(p.values) + base * 8 + lane_index() / 4;
#pragma unroll
    for (int i = 0; i < 2 * key_tiles; ++i) {
      const int frame = first + i / 2 * 8 + lane_index() % 4 * 2 + i % 2;
      values[i / 2][i % 2] = load_pair_once(start + min(frame, p.frames - 1) * 8);
    }
    value_peak = __ldg(p.value_peaks + base + min(first + lane_index(), p.frames - 1));
  }

  INLINE void load(const CrossParameters& p, int64_t base, int first) {
    load_keys(p, base, first);
    load_values(p, base, first);
  }

  INLINE void score(const uint4 (&q)[2][2], float (&scores)[key_tiles][4]) const {
#pragma unroll
    for (int i = 0; i < 2 * key_tiles; ++i) {
      const int tile = i % key_tiles, h = i / key_tiles;
      const uint4 &upper = q[0][h], &lower = q[1][h];
      const uint32_t a = h == 0 ? keys[tile].x : keys[tile].z,
                     b = h == 0 ? keys[tile].y : keys[tile].w;
      mma(scores[tile], {upper.x, lower.x, upper.y, lower.y}, even_levels(a), odd_levels(a));
      mma(scores[tile], {upper.z, lower.z, upper.w, lower.w}, even_levels(b), odd_levels(b));
    }
    const float own = __half2float(__ushort_as_half(key_peak)) * (1 / top_level);
#pragma unroll
    for (int i = 0; i < 2 * key_tiles; ++i) {
      const float step = __shfl_sync(all_lanes, own, i / 2 * 8 + lane_index() % 4 * 2 + i % 2);
      scores[i / 2][i % 2] *= step;
      scores[i / 2][i % 2 + 2] *= step;
    }
  }

  INLINE void weigh(const float (&scores)[key_tiles][4], float (&sums)[8][4]) const {
    // Columns 2j and 2j + 1 of two frames.
    const auto columns = [](const uint2(&two)[2], int j) {
      return __byte_perm(j < 2 ? two[0].x : two[0].y, j < 2 ? two[1].x : two[1].y,
                         j % 2 == 0 ? 0x5410 : 0x7632);
    };
    const uint32_t peaks = with_next_lane(value_peak);
#pragma unroll
    for (int k = 0; k < key_tiles / 2; ++k) {
      uint32_t weights[4];
      pack_weights(scores, k, weights);
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        const uint32_t pair = __shfl_sync(all_lanes, peaks, k * 16 + h * 8 + lane_index() % 4 * 2);
        weights[2 * h] = multiply_halves(weights[2 * h], pair);
        weights[2 * h + 1] = multiply_halves(weights[2 * h + 1], pair);
      }
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const uint32_t a = columns(values[2 * k], j), b = columns(values[2 * k + 1], j);
        mma(sums[2 * j], weights, even_levels(a), even_levels(b));
        mma(sums[2 * j + 1], weights, odd_levels(a), odd_levels(b));
      }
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

template <typename Held>
INLINE void attend(const CrossParameters& p, int row, int rows, int head, int slot) {
  const int64_t base = (int64_t{slot} * p.heads + head) * p.frames;
  const int end = slot < 0 ? 0 : min(p.frames, (blockIdx.y + 1) * p.part_frames);
  int first = blockIdx.y * p.part_frames + warp_index() * cross_keys;
  Held frames;
  if (first < end) frames.load(p, base, first);
  wait_for_inputs();

  uint4 q[2][2];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int mine = row + min(lane_index() / 4 + i / 2 * 8, rows - 1);
    q[i / 2][i % 2] = Held::queries(row_of<const __half>(p.q, mine) + head * head_size, i % 2);
  }

  Softmax softmax;
  float sums[8][4] = {};
  while (first < end) {
    float scores[key_tiles][4] = {};
    const int next = first + warp_count() * cross_keys;
    frames.score(q, scores);
    // With half the bytes to a turn, a warp must always have some of them on their way.
    if constexpr (Held::rounded) {
      if (next < end) frames.load_keys(p, base, next);
    }
    mask_scores(scores, end - first);
    softmax.update(scores);
    softmax.rescale(sums);
    frames.weigh(scores, sums);
    first = next;
    if (first >= end) break;
    if constexpr (Held::rounded) {
      frames.load_values(p, base, first);
    } else {
      frames.load(p, base, first);
    }
  }
#pragma unroll
  for (int i = 0; i < 32 && Held::rounded; ++i) sums[i / 4][i % 4] *= 1 / top_level;
  finish(p, row, rows, head, softmax, sums);
}

// A block serves the teams that begin among its `run` rows.
template <typename Held>
INLINE void serve_teams(const CrossParameters& p) {
  release_next_kernel();
  const int head = blockIdx.x % p.heads;
  const int begin = blockIdx.x / p.heads * p.run;
  const int end = min(begin + p.run, p.rows);
  for (int row = first_team(p, begin); row < end;) {
    const int slot = p.slots[row];
    const int rows = min(count_alike(p, row, 1, slot), cross_rows);
    attend<Held>(p, row, rows, head, slot);
    row += rows;
  }
}

}  // namespace

KERNEL __maxnreg__(144) cross_attention(const __grid_constant__ CrossParameters p) {
  serve_teams<Frames>(p);
}

KERNEL __maxnreg__(128) cross_attention_int8(const __grid_constant__ CrossParameters p) {
  serve_teams<RoundedFrames>(p);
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
