// out = softmax(q k^T / 8) v for up to ROWS queries of one head, at the speed of memory.
//
// Each step loads THREADS keys and their values straight into registers. Four neighbours score a
// key. Then teams of eight threads each add eight values, keeping a running softmax of their own,
// so that nothing is reduced across the work-group until the end.
//
// The including file defines ROWS, `vec4 query_quad(uint quad)` for the sixteen quads of each row,
// and `uint key_number(uint key)`, which counts the heads before a key in its tensor.
#include "shares.glsl"

const uint TEAMS = THREADS / 8;

shared vec4 queries[ROWS * 16];
shared vec4 pool[ROWS * TEAMS * SHARE];  // First the scores, then the teams' partial results.

float peaks[ROWS], totals[ROWS];
Octet sums[ROWS];

#ifdef ROUNDED
// A level is set into the mantissa of a half, whose unit it then is.
vec4 quad_of_levels(uint word) {
  precise vec4 levels = vec4(unpackHalf2x16(word & 0x00ff00ffu ^ 0x64806480u),
                             unpackHalf2x16(word >> 8 & 0x00ff00ffu ^ 0x64806480u)).xzyw - 1152;
  return levels;
}

// An octet as it was loaded, and what it is to be multiplied by.
#define LOADERS(name, tensor)                                                           \
  Raw fetch_##name(uint number, uint octet) {                                           \
    const uvec2 levels = tensor##_pairs[tensor##_offset / 2 + number * 8 + octet];      \
    const float peak = read1_##name##_peaks(name##_peaks_offset + number);              \
    return Raw(uvec4(levels, floatBitsToUint(peak), 0), uvec4(0));                      \
  }                                                                                     \
  Octet widen_##name(Raw raw) { return Octet(quad_of_levels(raw.low.x), quad_of_levels(raw.low.y)); }
float scale_of(Raw raw) { return uintBitsToFloat(raw.low.z) * (1.0 / 127); }
#else
#define LOADERS(name, tensor)                                                           \
  Raw fetch_##name(uint number, uint octet) {                                           \
    return fetch_##tensor(tensor##_offset + number * 64 + octet * 8, 1, 8);             \
  }                                                                                     \
  Octet widen_##name(Raw raw) { return widen_##tensor(raw); }
float scale_of(Raw raw) { return 1; }
#endif
LOADERS(key, k)
LOADERS(value, v)

void score_keys(Raw keys[4][2], uint rows) {
  Octet wide[4][2];
  UNROLLED(j, 4) UNROLLED(i, 2) wide[j][i] = widen_key(keys[j][i]);
  UNROLLED(r, ROWS) if (r == 0 || r < rows) {
    vec4 query[2][2];
    UNROLLED(i, 2) UNROLLED(h, 2) query[i][h] = queries[r * 16 + i * 8 + THREAD % 4 * 2 + h];
    UNROLLED(j, 4) {
      vec4 products = vec4(0);
      UNROLLED(i, 2) UNROLLED(h, 2) products = fma(query[i][h], wide[j][i][h], products);
      pool[r * THREADS + THREAD / 4 + j * (THREADS / 4)][THREAD % 4] =
          sum_of(products) * scale_of(keys[j][0]);
    }
  }
}

void add_values(Raw values[8], int keys_left, uint rows) {
  Octet wide[8];
  UNROLLED(j, 8) wide[j] = widen_value(values[j]);
  UNROLLED(r, ROWS) if (r == 0 || r < rows) {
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
      sums[r] += wide[j] * (weight * scale_of(values[j]));
    }
  }
}

// Leaves each team's partial results in the pool.
void attend(uint rows, uint begin, uint end) {
  const vec4 query = query_quad(THREAD % (ROWS * 16));
  UNROLLED(r, ROWS) {
    peaks[r] = LOWEST;
    totals[r] = 0;
    sums[r] = Octet(0);
  }
  for (uint first = begin; first < end; first += THREADS) {
    // Keys past the end repeat the last one and get no weight.
    uint key_numbers[4], value_numbers[8];
    UNROLLED(j, 4) key_numbers[j] = key_number(min(first + THREAD / 4 + j * (THREADS / 4), end - 1));
    UNROLLED(j, 8) value_numbers[j] = key_number(min(first + THREAD / 8 + j * TEAMS, end - 1));
    Raw keys[4][2], values[8];
    UNROLLED(j, 4) UNROLLED(i, 2) keys[j][i] = fetch_key(key_numbers[j], i * 4 + THREAD % 4);
    UNROLLED(j, 8) values[j] = fetch_value(value_numbers[j], THREAD % 8);
    if (first == begin && THREAD < ROWS * 16) queries[THREAD] = query * SCORE_SCALE;
    barrier();
    score_keys(keys, rows);
    barrier();
    add_values(values, remaining(end, first), rows);
  }
  barrier();
  UNROLLED(r, ROWS) {
    const uint share = (r * TEAMS + THREAD / 8) * SHARE;
    UNROLLED(h, 2) pool[share + THREAD % 8 * 2 + h] = sums[r][h];
    if (THREAD % 8 == 0) pool[share + 16] = vec4(peaks[r], totals[r], 0, 0);
  }
  barrier();
}

Share share_of_team(uint team, uint quad) {
  const uint first = (quad / 16 * TEAMS + team) * SHARE;
  return Share(pool[first + quad % 16], pool[first + 16].x, pool[first + 16].y);
}

JOINING(join_teams, share_of_team, TEAMS)
