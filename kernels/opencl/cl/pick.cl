// Chooses columns from each row of scores, as pick.h defines.
//
// A group takes one row, and a work-item every GROUP-th column. One pass finds the peaks, and a
// second sums probabilities and finds each work-item's best candidate. After each of the k picks,
// the group looks again only through the columns of the work-item that won.

// PickRule of pick.h.
typedef struct {
  int mask, first_begin, first_end, second_begin, second_end, prefer_second;
  float temperature;
  uint key;
  int watched, reserved;
} Rule;

typedef struct {
  Rule rule;
  const global float* scores;
  const global uint* mask;  // Read only when the rule has one.
} Row;

// A candidate's rank and column, as one integer that is larger for a better one.
#define NO_CANDIDATE 0UL

INLINE ulong candidate(float rank, int column) {
  const uint bits = as_uint(rank == 0 ? 0.0f : rank);
  const uint ordered = bits >> 31 ? ~bits : bits | 0x80000000u;
  return rank > -INFINITY ? upsample(ordered, ~(uint)column) : NO_CANDIDATE;
}

INLINE int column_of(ulong candidate) { return ~(uint)candidate; }

DEFINE_REDUCTION(group_max, float4, fmax)
DEFINE_REDUCTION(group_sum, float4, PLUS)
DEFINE_REDUCTION(group_best, ulong, max)

// A column's score among all columns, the first range and the second; minus infinity where barred.
INLINE float3 scores_of(Row row, int column) {
  const float score = row.scores[column];
  const bool open = row.rule.mask < 0 || (row.mask[column >> 5] >> (column & 31) & 1) == 0;
  const bool first = open && column >= row.rule.first_begin && column < row.rule.first_end;
  const bool second = open && column >= row.rule.second_begin && column < row.rule.second_end;
  return (float3)(score, first ? score : -INFINITY, second ? score : -INFINITY);
}

INLINE uint mix_bits(uint x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bu;
  x = (x ^ (x >> 13)) * 0xc2b2ae35u;
  return x ^ (x >> 16);
}

INLINE float2 ranks_of(Rule rule, float2 scores, int column) {
  if (rule.temperature <= 0) return scores;
  const float u = ((mix_bits(rule.key ^ mix_bits(column + 0x9e3779b9u)) >> 9) + 0.5f) * 0x1p-23f;
  return scores / rule.temperature - log(-log(u));
}

// This work-item's share of the search for the next best among the columns of the winner's owner.
INLINE ulong runner_up(Row row, int columns, bool only_second, ulong won) {
  ulong best = NO_CANDIDATE;
  for (uint c = column_of(won) % (uint)GROUP + get_local_id(0) * GROUP; c < columns;
       c += GROUP * GROUP) {
    const float3 scores = scores_of(row, c);
    const ulong next = candidate(only_second ? scores.z : fmax(scores.y, scores.z), c);
    if (next < won) best = max(best, next);
  }
  return best;
}

KERNEL pick(INPUT(scores), INPUT(rules), INPUT(masks), TENSOR(out), int k) {
  local float4 room[REDUCTION_ROOM];
  local ulong candidate_room[REDUCTION_ROOM];
  const int item = get_local_id(0);
  const int r = get_group_id(0);
  const int columns = scores_view.shape[3];
  Row row;
  row.rule = ((const global Rule*)((const global int*)rules_data + rules_view.offset))[r];
  row.scores = (const global float*)scores_data + index_of(OPEN(scores), r, 0);
  row.mask = (const global uint*)masks_data + index_of(OPEN(masks), max(row.rule.mask, 0), 0);

  // The fourth peak rises above zero for a NaN or plus infinity.
  float4 peaks = -MAXFLOAT;
#pragma unroll 4
  for (int c = item; c < columns; c += GROUP) {
    const float3 scores = scores_of(row, c);
    peaks = fmax(peaks, (float4)(scores, scores.x < INFINITY ? 0.0f : 1.0f));
  }
  peaks = group_max(peaks, room);
  const bool broken = peaks.w > 0;

  float4 sums = 0;
  ulong best_first = NO_CANDIDATE;
  ulong best_second = NO_CANDIDATE;
  for (int c = item; c < columns; c += GROUP) {
    const float3 scores = scores_of(row, c);
    sums.xyz += exp2((scores - peaks.xyz) * M_LOG2E_F);
    const float2 ranks = ranks_of(row.rule, scores.yz, c);
    best_first = max(best_first, candidate(ranks.x, c));
    best_second = max(best_second, candidate(ranks.y, c));
  }
  sums = group_sum(sums, room);

  const bool only_second = row.rule.prefer_second && log(sums.z) > peaks.y - peaks.z;
  const float peak = only_second ? peaks.z : fmax(peaks.y, peaks.z);
  const float log_total =
      log((only_second ? 0 : sums.y * exp(peaks.y - peak)) + sums.z * exp(peaks.z - peak));
  ulong best = only_second ? best_second : max(best_first, best_second);

  global int* chosen = (global int*)out_data + out_view.offset + r * (2 * k + 1);
  global float* numbers = (global float*)chosen + k;
  for (int i = 0; i < k; ++i) {
    const bool wanted = !broken && (i == 0 || row.rule.temperature <= 0);
    const ulong won = group_best(wanted ? best : NO_CANDIDATE, candidate_room);
    if (item == 0) {
      chosen[i] = column_of(won);
      numbers[i] = won == NO_CANDIDATE ? -INFINITY : row.scores[column_of(won)] - peak - log_total;
    }
    const bool more = won != NO_CANDIDATE && i + 1 < k;
    const ulong next =
        group_best(more ? runner_up(row, columns, only_second, won) : NO_CANDIDATE, candidate_room);
    if (best == won) best = next;
  }
  if (item == 0) {
    const bool watching = row.rule.watched >= 0 && !broken && sums.x > 0;
    numbers[k] = watching ? exp(row.scores[row.rule.watched] - peaks.x) / sums.x : 0;
  }
}
