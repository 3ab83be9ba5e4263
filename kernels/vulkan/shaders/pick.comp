// Chooses columns from rows of scores by the rules in pick.h, in two launches.
//
// In the first a work-group summarises one chunk of a row: the softmax of all columns and of the
// two allowed ranges, and each range's k best candidates. In the second it joins a row's chunks.
// Vectors hold (all columns, first range, second range) side by side.
#version 450
#include "tensor.glsl"
#include "reduce.glsl"

layout(constant_id = 5) const bool JOINING = false;
layout(constant_id = 6) const uint OWN = 8;  // Columns of a chunk for each thread.

INPUT(scores, 0)
INDICES(rules, 1)
INDICES(masks, 2)
layout(binding = 3) buffer Result { int result[]; };
// For each row and chunk: the peaks (then 1 after a NaN or infinity), the totals, k pairs of
// candidates.
layout(binding = 4) buffer Summaries { uvec4 summaries[]; };

layout(push_constant) uniform Parameters {
  uint first_group;
  uint columns, chunks, k;
  Matrix scores_matrix;
  uint rules_offset, masks_offset, result_offset;
};

// The words of a PickRule.
const uint MASK = 0, FIRST = 1, SECOND = 3, PREFER_SECOND = 5, TEMPERATURE = 6, KEY = 7,
           WATCHED = 8;
const uint RULE_WORDS = 10;

uint row;

int rule(uint word) { return rules[rules_offset + row * RULE_WORDS + word]; }
float score_of(uint column) {
  return read1_scores(scores_matrix.offset + row * scores_matrix.row + column);
}
uint summary(uint chunk) { return (row * chunks + chunk) * (2 + k); }

// A candidate is its ordered merit and the complement of its column: larger is better, zero is
// none.
bool beats(uvec2 a, uvec2 b) { return a.x > b.x || (a.x == b.x && a.y > b.y); }
uvec2 better(uvec2 a, uvec2 b) { return beats(a, b) ? a : b; }
uvec2 runner_up(uvec2 best, uvec2 candidate, uvec2 taken) {
  return beats(taken, candidate) ? better(best, candidate) : best;
}
uvec4 better_pair(uvec4 a, uvec4 b) { return uvec4(better(a.xy, b.xy), better(a.zw, b.zw)); }

REDUCTION(group_max, vec4, max)
REDUCTION(group_sum, vec4, PLUS)
REDUCTION(group_best, uvec4, better_pair)

uint mix_bits(uint x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bu;
  x = (x ^ (x >> 13)) * 0xc2b2ae35u;
  return x ^ (x >> 16);
}

// Winners have u near 1, where a GPU's logarithm has few correct digits; a series takes over there.
float noise_of(uint column) {
  const float u =
      (float(mix_bits(uint(rule(KEY)) ^ mix_bits(column + 0x9e3779b9u)) >> 9) + 0.5) / 8388608.0;
  const float z = (1 - u) / (1 + u), s = z * z;
  return -log(u > 0.7 ? 2 * z * (1 + s * (1.0 / 3 + s * (1.0 / 5 + s / 7))) : -log(u));
}

bool within(uint range, uint column) {
  return int(column) >= rule(range) && int(column) < rule(range + 1);
}

bool masked(uint column) {
  if (rule(MASK) < 0) return false;
  return (masks[masks_offset + rule(MASK) * divide_up(columns, 32) + column / 32] >> (column % 32) &
          1) != 0;
}

void summarise(uint chunk) {
  const float temperature = intBitsToFloat(rule(TEMPERATURE));
  float own[OWN];
  bvec4 counts[OWN];
  uvec2 candidates[OWN];
  vec4 peaks = vec4(vec3(MINUS_INFINITY), 0);
  UNROLLED(i, OWN) own[i] = score_of(min((chunk * OWN + i) * THREADS + THREAD, columns - 1));
  UNROLLED(i, OWN) {
    const uint column = (chunk * OWN + i) * THREADS + THREAD;
    const uint bits = floatBitsToUint(own[i]);
    const bool finite = (bits & 0x7f800000u) != 0x7f800000u;
    if (!finite && bits != 0xff800000u) peaks.w = 1;
    const bool live = finite && column < columns;
    const bool allowed = !masked(min(column, columns - 1)) && live;
    counts[i] =
        bvec4(live, allowed && within(FIRST, column), allowed && within(SECOND, column), false);
    peaks = mix(peaks, max(peaks, own[i]), counts[i]);
    const float merit = temperature > 0 ? own[i] / temperature + noise_of(column) : own[i];
    candidates[i] = uvec2(merit == 0 ? 0x80000000u : ordered(merit), ~column);
  }
  peaks = group_max(peaks);
  vec4 totals = vec4(0);
  UNROLLED(i, OWN) totals += mix(vec4(0), exp(own[i] - peaks), counts[i]);
  totals = group_sum(totals);
  if (THREAD == 0) {
    summaries[summary(chunk)] = floatBitsToUint(peaks);
    summaries[summary(chunk) + 1] = floatBitsToUint(totals);
  }
  uvec4 taken = uvec4(~0u);
  for (uint place = 0; place < k; ++place) {
    uvec4 best = uvec4(0);
    UNROLLED(i, OWN) {
      if (counts[i].y) best.xy = runner_up(best.xy, candidates[i], taken.xy);
      if (counts[i].z) best.zw = runner_up(best.zw, candidates[i], taken.zw);
    }
    taken = group_best(best);
    if (THREAD == 0) summaries[summary(chunk) + 2 + place] = taken;
  }
}

// A total of weights measured from `from`, measured from `to` instead.
vec4 rebased(vec4 totals, vec4 from, vec4 to) {
  return mix(vec4(0), totals * exp(from - to), greaterThan(totals, vec4(0)));
}

void join() {
  vec4 peaks = vec4(vec3(MINUS_INFINITY), 0), totals = vec4(0);
  for (uint chunk = THREAD; chunk < chunks; chunk += THREADS) {
    peaks = max(peaks, uintBitsToFloat(summaries[summary(chunk)]));
  }
  peaks = group_max(peaks);
  for (uint chunk = THREAD; chunk < chunks; chunk += THREADS) {
    totals += rebased(uintBitsToFloat(summaries[summary(chunk) + 1]),
                      uintBitsToFloat(summaries[summary(chunk)]), peaks);
  }
  totals = group_sum(totals);

  const bool sound = peaks.w == 0;
  const bool second_only =
      rule(PREFER_SECOND) != 0 && totals.z > 0 && log(totals.z) > peaks.y - peaks.z;
  const float peak = second_only ? peaks.z : max(peaks.y, peaks.z);
  const vec4 shares = rebased(totals, peaks, vec4(peak));
  const float total = second_only ? shares.z : shares.y + shares.z;
  const uint places = !sound ? 0 : intBitsToFloat(rule(TEMPERATURE)) > 0 ? 1 : k;

  uvec2 taken = uvec2(~0u), own = uvec2(0);
  for (uint place = 0; place < places; ++place) {
    uvec2 best = uvec2(0);
    for (uint i = THREAD; i < chunks * k; i += THREADS) {
      const uvec4 pair = summaries[summary(i / k) + 2 + i % k];
      if (!second_only) best = runner_up(best, pair.xy, taken);
      best = runner_up(best, pair.zw, taken);
    }
    taken = group_best(best.xyxy).xy;
    if (THREAD == place) own = taken;
  }

  const uint first = result_offset + row * (2 * k + 1);
  if (THREAD < k) {
    result[first + THREAD] = int(~own.y);
    result[first + k + THREAD] =
        floatBitsToInt(own.y == 0 ? MINUS_INFINITY : score_of(~own.y) - peak - log(total));
  } else if (THREAD == k) {
    const bool watching = rule(WATCHED) >= 0 && sound && totals.x > 0;
    result[first + 2 * k] =
        floatBitsToInt(watching ? exp(score_of(rule(WATCHED)) - peaks.x) / totals.x : 0);
  }
}

void main() {
  row = JOINING ? GROUP : GROUP / chunks;
  if (JOINING) join();
  else summarise(GROUP % chunks);
}
