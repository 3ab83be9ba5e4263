// Chooses columns from rows of f32 scores, as harken/kernels/pick.h defines, in two passes.
//
// In the first, each warp reduces a span of 1,024 columns to sums and to the k best of each range.
// A lane's value i is column 32 i + lane of the span, so the loads are coalesced and each mask word
// serves one value of every lane. In the second, one warp joins a row's spans.
#include "cuda/device/elements.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int per_lane = pick_span / warp_size;
constexpr int first_range = 0, second_range = 1, every_column = 2;

// A candidate orders by its value, then by the lower column. Zero is no candidate.
INLINE uint64_t candidate(float value, int column) {
  const uint32_t bits = __float_as_uint(value + 0.0F);  // The sum turns -0 into +0.
  const uint32_t ordered = bits >> 31 ? ~bits : bits | 0x80000000U;
  return uint64_t{ordered} << 32 | ~static_cast<uint32_t>(column);
}

INLINE int column_of(uint64_t candidate) { return ~static_cast<uint32_t>(candidate); }

INLINE uint64_t best_of_warp(uint64_t mine) {
#pragma unroll
  for (int d = 1; d < warp_size; d *= 2) {
    mine = max(mine, static_cast<uint64_t>(__shfl_xor_sync(all_lanes, mine, d)));
  }
  return mine;
}

// Out of line, because the caller's loop is unrolled 32 times and rarely samples.
__device__ __noinline__ float perturbed(float score, float temperature, uint32_t key, int column) {
  return score / temperature - logf(-logf(pick_uniform(key, column)));
}

// A NaN or plus infinity among the values makes the total a NaN.
INLINE void summarise(const float (&values)[per_lane], PickSummary& summary, int which) {
  float peak = -INFINITY;
#pragma unroll
  for (const float value : values) peak = fmaxf(peak, value);
  peak = lane_max(peak);
  const float base = peak == -INFINITY ? 0 : peak;
  float total = 0;
#pragma unroll
  for (const float value : values) total += __expf(value - base);
  total = lane_sum(total);
  if (lane_index() == 0) {
    summary.peak[which] = peak;
    summary.total[which] = total;
  }
}

// Takes the best `count` of the values whose bit in `open` is set; lane i returns the i-th.
INLINE uint64_t take_best(const float (&values)[per_lane], uint32_t open, int column, int count) {
  uint64_t taken = 0;
  for (int round = 0; round < count; ++round) {
    float best = -INFINITY;
    int place = -1;
#pragma unroll
    for (int i = per_lane - 1; i >= 0; --i) {
      if ((open >> i & 1) && values[i] >= best) {
        best = values[i];
        place = i;
      }
    }
    const uint64_t mine = place < 0 ? 0 : candidate(best, column + place * warp_size);
    const uint64_t winner = best_of_warp(mine);
    if (winner == 0) break;
    if (winner == mine) open &= ~(1U << place);
    if (lane_index() == round) taken = winner;
  }
  return taken;
}

// The bits of word `word` of a row that lie in [begin, end).
INLINE uint32_t bits_within(int64_t word, int64_t begin, int64_t end) {
  const auto below = [&](int64_t limit) {
    return __funnelshift_lc(~0U, 0, min(max(limit - word * 32, int64_t{0}), int64_t{32}));
  };
  return below(end) & ~below(begin);
}

struct LogSum {
  float peak, log_total;  // The logarithm of the sum of exp(score) is peak + log_total.
};

// Joins the summaries `begin` to `end` (of the three) of every span of a row.
INLINE LogSum join(const PickSummary* summaries, int spans, int begin, int end) {
  float peak = -INFINITY;
  for (int span = lane_index(); span < spans; span += warp_size) {
    for (int i = begin; i < end; ++i) peak = fmaxf(peak, summaries[span].peak[i]);
  }
  peak = lane_max(peak);
  const float base = peak == -INFINITY ? 0 : peak;
  float total = 0;
  for (int span = lane_index(); span < spans; span += warp_size) {
    for (int i = begin; i < end; ++i) {
      total += summaries[span].total[i] * expf(summaries[span].peak[i] - base);
    }
  }
  return {peak, logf(lane_sum(total))};
}

}  // namespace

KERNEL __launch_bounds__(128) pick_spans(const __grid_constant__ PickParameters p) {
  begin_kernel();
  const int64_t item = thread_index() / warp_size;
  const int64_t row = item / p.spans;
  if (row >= p.rows) return;
  const int lane = lane_index();
  const int span = item % p.spans;
  const int column = span * pick_span + lane;
  const PickRule rule = p.rules[row];
  const float* row_scores = row_of<const float>(p.scores, row);
  float scores[per_lane];
#pragma unroll
  for (int i = 0; i < per_lane; ++i) {
    const int at = column + i * warp_size;
    scores[i] = at < p.columns ? row_scores[at] : -INFINITY;
  }
  // Lane i holds the mask's word for every lane's value i.
  const int words = (p.columns + 31) / 32;
  const int word = span * per_lane + lane;
  const uint32_t masked =
      rule.mask >= 0 && word < words ? p.masks[int64_t{rule.mask} * words + word] : 0;
  PickSummary& summary = p.summaries[item];
  summarise(scores, summary, every_column);

#pragma unroll 1
  for (int range = first_range; range <= second_range; ++range) {
    const int begin = range == first_range ? rule.first_begin : rule.second_begin;
    const int end = min(range == first_range ? rule.first_end : rule.second_end, p.columns);
    const uint32_t allowed = bits_within(word, begin, end) & ~masked;
    uint64_t taken = 0;
    if (__any_sync(all_lanes, allowed != 0)) {
      float values[per_lane];
      uint32_t open = 0;
#pragma unroll
      for (int i = 0; i < per_lane; ++i) {
        const uint32_t bit = __shfl_sync(all_lanes, allowed, i) >> lane & 1;
        values[i] = bit ? scores[i] : -INFINITY;
        open |= (values[i] > -INFINITY ? 1U : 0U) << i;
      }
      summarise(values, summary, range);
      if (rule.temperature > 0) {
#pragma unroll
        for (int i = 0; i < per_lane; ++i) {
          values[i] = perturbed(values[i], rule.temperature, rule.key, column + i * warp_size);
        }
      }
      taken = take_best(values, open, column, rule.temperature > 0 ? 1 : p.k);
    } else if (lane == 0) {
      summary.peak[range] = -INFINITY;
      summary.total[range] = 0;
    }
    if (lane < p.k) p.candidates[(item * 2 + range) * p.k + lane] = taken;
  }
}

KERNEL pick_rows(const __grid_constant__ PickParameters p) {
  begin_kernel();
  const int64_t row = blockIdx.x;
  const int lane = lane_index();
  const PickRule rule = p.rules[row];
  const PickSummary* summaries = p.summaries + row * p.spans;
  const LogSum all = join(summaries, p.spans, every_column, every_column + 1);
  const LogSum first = join(summaries, p.spans, first_range, first_range + 1);
  const LogSum second = join(summaries, p.spans, second_range, second_range + 1);
  const bool second_only = rule.prefer_second != 0 && second.peak + second.log_total > first.peak;
  const LogSum allowed =
      second_only ? second : join(summaries, p.spans, first_range, second_range + 1);
  const bool sound = !isnan(all.log_total);

  const uint64_t* candidates = p.candidates + row * p.spans * 2 * p.k;
  const int rounds = !sound ? 0 : rule.temperature > 0 ? 1 : p.k;
  uint64_t taken = 0;
  uint64_t previous = ~uint64_t{0};
  for (int round = 0; round < rounds; ++round) {
    uint64_t best = 0;
    for (int list = lane; list < p.spans * 2; list += warp_size) {
      if (second_only && list % 2 == first_range) continue;
      // Lists are sorted, so nothing past place `round` can win yet.
      for (int i = 0; i <= round; ++i) {
        const uint64_t next = candidates[int64_t{list} * p.k + i];
        if (next < previous) best = max(best, next);
      }
    }
    previous = best_of_warp(best);
    if (lane == round) taken = previous;
  }

  const float* scores = row_of<const float>(p.scores, row);
  int32_t* out = p.out + row * pick_result_words(p.k);
  if (lane < p.k) {
    const int column = column_of(taken);
    out[lane] = column;
    out[p.k + lane] = __float_as_int(
        column < 0 ? -INFINITY : (scores[column] - allowed.peak) - allowed.log_total);
  } else if (lane == p.k) {
    const bool watched =
        sound && all.peak > -INFINITY && rule.watched >= 0 && rule.watched < p.columns;
    out[2 * p.k] =
        __float_as_int(watched ? expf((scores[rule.watched] - all.peak) - all.log_total) : 0);
  }
}

}  // namespace harken::kernels::cuda
