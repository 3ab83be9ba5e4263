// out[r] = softmax(q[r] keys^T / 8) values, for the decoder's rows. Keys and values are views of
// [slots, heads, T, 64]. With CROSS, row r reads all of slot indices[r]. Without, it reads cells
// table[indices[r]] to table[indices[r] + positions[r]] of slot 0. A negative index gives zeros.
//
// A group takes one head, one of `splits` spans of the keys, and up to ROWS adjacent rows of one
// slot. GROUP keys at a time, each work-item scores one key; then each team of eight keeps an
// online softmax over eight of them, a work-item to 8 output columns. Teams are merged at the end.
// With several splits, the results go to `partials` for merge_splits.cl.

#define TEAMS (GROUP / 8)

INLINE int cell_of(Tensor table, int start, int key) {
  return CROSS ? key : word(table, start + key);
}

// How many rows the group of `row` takes: none when an earlier row's group covers it.
INLINE int rows_taken(Tensor slots, int row, int rows, int run) {
  if (ROWS == 1) return 1;
  const int slot = word(slots, row);
  if (row % run % ROWS != 0 && word(slots, row - 1) == slot) return 0;
  int end = row + 1;
  while (end < rows && end % run % ROWS != 0 && word(slots, end) == slot) ++end;
  return end - row;
}

INLINE void score_key(Tensor keys, int cell, const local float4* queries, float* scores) {
  UNROLL for (int r = 0; r < ROWS; ++r) scores[r] = 0;
  UNROLL for (int d = 0; d < 8; ++d) {
    const float8 key = load8(keys, cell, d * 8);
    UNROLL for (int r = 0; r < ROWS; ++r) {
      scores[r] = add_dot(scores[r], queries[r * 16 + d * 2], key.lo);
      scores[r] = add_dot(scores[r], queries[r * 16 + d * 2 + 1], key.hi);
    }
  }
}

typedef struct {
  float8 sum;
  float peak, total;
} Softmax;

INLINE Softmax absorb(Softmax s, float4 scores, const float8* values) {
  const float peak = fmax(s.peak, largest4(scores));
  const float fade = exp2(s.peak - peak);
  const float4 w = exp2(scores - peak);
  s.sum = s.sum * fade + w.x * values[0] + w.y * values[1] + w.z * values[2] + w.w * values[3];
  s.total = s.total * fade + sum4(w);
  s.peak = peak;
  return s;
}

KERNEL row_attention(INPUT(q), INPUT(keys), INPUT(values), INPUT(indices), INPUT(table),
                     INPUT(positions), TENSOR(out), global float4* partials, int splits, int span,
                     int run) {
  local float4 queries[ROWS * 16];
  local float4 scores[ROWS][GROUP / 4];
  local float4 team_sums[ROWS][TEAMS][16];
  local float2 team_scales[ROWS][TEAMS];
  const Tensor q = OPEN(q);
  const Tensor table = OPEN(table);
  const uint heads = q.columns / 64;
  const int split = get_group_id(0) % splits;
  const int head = get_group_id(0) / splits % heads;
  const int row = get_group_id(0) / splits / heads;
  const int item = get_local_id(0);
  const int team = item / 8;
  const int lane = item % 8;

  const int rows = rows_taken(OPEN(indices), row, q.rows, run);
  const int index = word(OPEN(indices), row);
  const Tensor keys = plane(OPEN(keys), CROSS ? max(index, 0) : 0, head);
  const Tensor values = plane(OPEN(values), CROSS ? max(index, 0) : 0, head);
  const int begin = split * span;
  int end = 0;
  if (rows > 0 && index >= 0) {
    end = CROSS ? min(begin + span, keys.rows) : word(OPEN(positions), row) + 1;
  }
  if (item < ROWS * 16) {
    queries[item] =
        load4(q, min(row + item / 16, q.rows - 1), head * 64 + item % 16 * 4) * (M_LOG2E_F / 8);
  }

  Softmax state[ROWS];
  UNROLL for (int r = 0; r < ROWS; ++r) {
    state[r].sum = 0;
    state[r].peak = -MAXFLOAT;
    state[r].total = 0;
  }
  for (int first = begin; first < end; first += GROUP) {
    BARRIER();
    float own[ROWS];
    score_key(keys, cell_of(table, index, min(first + item, end - 1)), queries, own);
    UNROLL for (int r = 0; r < ROWS; ++r) {
      ((local float*)scores[r])[item] = first + item < end ? own[r] : -INFINITY;
    }
    BARRIER();
    UNROLL for (int pass = 0; pass < 2; ++pass) {
      const int quad = pass * TEAMS + team;
      float8 v[4];
      UNROLL for (int j = 0; j < 4; ++j) {
        v[j] = load8(values, cell_of(table, index, min(first + quad * 4 + j, end - 1)), lane * 8);
      }
      UNROLL for (int r = 0; r < ROWS; ++r) state[r] = absorb(state[r], scores[r][quad], v);
    }
  }

  UNROLL for (int r = 0; r < ROWS; ++r) {
    team_sums[r][team][lane * 2] = state[r].sum.lo;
    team_sums[r][team][lane * 2 + 1] = state[r].sum.hi;
    if (lane == 0) team_scales[r][team] = (float2)(state[r].peak, state[r].total);
  }
  BARRIER();
  const int r = item / 16;
  const int quad = item % 16;
  if (r >= rows) return;
  float peak = -MAXFLOAT;
  UNROLL for (int t = 0; t < TEAMS; ++t) peak = fmax(peak, team_scales[r][t].x);
  float4 sum = 0;
  float total = 0;
  UNROLL for (int t = 0; t < TEAMS; ++t) {
    const float fade = exp2(team_scales[r][t].x - peak);
    sum += team_sums[r][t][quad] * fade;
    total += team_scales[r][t].y * fade;
  }
  if (splits == 1) {
    store4(OPEN(out), row + r, head * 64 + quad * 4, total == 0 ? (float4)0 : sum / total);
    return;
  }
  global float4* partial = partials + (((row + r) * heads + head) * splits + split) * 17;
  partial[quad] = sum;
  if (quad == 0) partial[16] = (float4)(peak, total, 0, 0);
}
