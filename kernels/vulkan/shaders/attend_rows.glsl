// out = softmax(q k^T / 8) v for up to ROWS queries of one head, at the speed of memory.
//
// Each step loads THREADS keys and their values straight into registers. Four neighbours score a
// key. Then teams of eight threads each add eight values, keeping a running softmax of their own,
// so that nothing is reduced across the work-group until the end.
//
// The including file defines ROWS and `uint key_place(uint key)`, where a key starts in its tensor.
const uint TEAMS = THREADS / 8;
const uint SHARE = 17;  // Quads in a partial result: the sums, then its peak and total weight.
const float SCORE_SCALE = 0.18033688;  // log2(e) / 8, because the kernel uses exp2.

shared vec4 queries[ROWS * 16];
shared vec4 pool[ROWS * TEAMS * SHARE];  // First the scores, then the teams' partial results.

float peaks[ROWS], totals[ROWS];
Octet sums[ROWS];

// A quad of a partial result.
struct Share {
  vec4 sum;
  float peak;
  float total;
};

void score_keys(Raw keys[4][2], uint rows) {
  UNROLLED(r, ROWS) if (r < rows) {
    vec4 query[2][2];
    UNROLLED(i, 2) UNROLLED(h, 2) query[i][h] = queries[r * 16 + i * 8 + THREAD % 4 * 2 + h];
    UNROLLED(j, 4) {
      vec4 products = vec4(0);
      UNROLLED(i, 2) UNROLLED(h, 2) products = fma(query[i][h], widen_k(keys[j][i])[h], products);
      pool[r * THREADS + THREAD / 4 + j * (THREADS / 4)][THREAD % 4] = sum_of(products);
    }
  }
}

void add_values(Raw values[8], int keys_left, uint rows) {
  UNROLLED(r, ROWS) if (r < rows) {
    float scores[8];
    float peak = peaks[r];
    UNROLLED(j, 8) {
      const uint key = THREAD / 8 + j * TEAMS;
      const float score = sum_of(pool[r * THREADS + key]);
      scores[j] = int(key) < keys_left ? score : 2 * LOWEST;
      peak = max(peak, scores[j]);
    }
    const float shrink = exp2(peaks[r] - peak);
    peaks[r] = peak;
    totals[r] *= shrink;
    sums[r] *= shrink;
    UNROLLED(j, 8) {
      const float weight = exp2(scores[j] - peak);
      totals[r] += weight;
      sums[r] += widen_v(values[j]) * weight;
    }
  }
}

// `query` is quad THREAD % 16 of row THREAD / 16.
void attend(vec4 query, uint rows, uint begin, uint end) {
  if (THREAD < ROWS * 16) queries[THREAD] = query * SCORE_SCALE;
  UNROLLED(r, ROWS) {
    peaks[r] = LOWEST;
    totals[r] = 0;
    sums[r] = Octet(0);
  }
  for (uint first = begin; first < end; first += THREADS) {
    // Keys past the end repeat the last one and get no weight.
    uint key_places[4], value_places[8];
    UNROLLED(j, 4) key_places[j] = key_place(min(first + THREAD / 4 + j * (THREADS / 4), end - 1));
    UNROLLED(j, 8) value_places[j] = key_place(min(first + THREAD / 8 + j * TEAMS, end - 1));
    Raw keys[4][2], values[8];
    UNROLLED(j, 4)
      UNROLLED(i, 2) keys[j][i] = fetch_k(k_offset + key_places[j] + i * 32 + THREAD % 4 * 8, 1, 8);
    UNROLLED(j, 8) values[j] = fetch_v(v_offset + value_places[j] + THREAD % 8 * 8, 1, 8);
    barrier();
    score_keys(keys, rows);
    barrier();
    add_values(values, remaining(end, first), rows);
  }
}

// Joins the teams' results. Each thread of the first `rows` sixteens gets the quad that it queried.
Share join_teams(uint rows) {
  barrier();
  UNROLLED(r, ROWS) {
    const uint share = (r * TEAMS + THREAD / 8) * SHARE;
    UNROLLED(h, 2) pool[share + THREAD % 8 * 2 + h] = sums[r][h];
    if (THREAD % 8 == 0) pool[share + 16] = vec4(peaks[r], totals[r], 0, 0);
  }
  barrier();
  Share joined = Share(vec4(0), LOWEST, 0);
  if (THREAD / 16 < rows) {
    const uint first = THREAD / 16 * TEAMS * SHARE;
    UNROLLED(team, TEAMS) joined.peak = max(joined.peak, pool[first + team * SHARE + 16].x);
    UNROLLED(team, TEAMS) {
      const vec2 softmax = pool[first + team * SHARE + 16].xy;
      const float weight = exp2(softmax.x - joined.peak);
      joined.sum += weight * pool[first + team * SHARE + THREAD % 16];
      joined.total += weight * softmax.y;
    }
  }
  return joined;
}
