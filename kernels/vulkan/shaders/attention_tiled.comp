// out = softmax(q k^T / 8) v in f32 arithmetic, with online softmax.
//
// A work-group owns a tile of queries of one head and walks the keys, KEYS at a time. Eight
// neighbouring threads share ROWS queries: each scores an eighth of the keys, and later sums an
// eighth of the output columns. Keys and values take turns in one shared tile.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tensor.glsl"
#include "attention.glsl"

layout(constant_id = 6) const uint KEYS = 32;

const uint TEAMS = THREADS / 8;
const uint QUERIES = TEAMS * ROWS;
const uint OWN_KEYS = KEYS / 8;
const uint LOADS = KEYS / TEAMS;
const uint PITCH = 17;
const uint WEIGHT_PITCH = KEYS / 4 + 1;

shared vec4 queries[QUERIES * PITCH];
shared vec4 tile[KEYS * PITCH];
shared vec4 weights[QUERIES * WEIGHT_PITCH];
shared vec4 exchange[QUERIES * 2];  // One number from each thread of a row.

Raw next[LOADS];
float scores[ROWS][OWN_KEYS];
float peaks[ROWS], totals[ROWS];
Octet sums[ROWS];

#define PART (THREAD % 8)
uint row_of(uint i) { return THREAD / 8 + i * TEAMS; }

void stage_octet(uint i, Octet octet) {
  UNROLLED(h, 2) tile[row_of(i) * PITCH + 2 * PART + h] = octet[h];
}

void score_keys(uint first_key) {
  UNROLLED(r, ROWS) UNROLLED(j, OWN_KEYS) scores[r][j] = 0;
  for (uint quarter = 0; quarter < 16; quarter += 4) UNROLLED(d, 4) {
    vec4 keys[OWN_KEYS];
    UNROLLED(j, OWN_KEYS) keys[j] = tile[(PART + 8 * j) * PITCH + quarter + d];
    UNROLLED(r, ROWS) {
      const vec4 query = queries[row_of(r) * PITCH + quarter + d];
      UNROLLED(j, OWN_KEYS) UNROLLED(i, 4) scores[r][j] = fma(query[i], keys[j][i], scores[r][j]);
    }
  }
  UNROLLED(r, ROWS) {
    float peak = peaks[r];
    UNROLLED(j, OWN_KEYS) {
      if (first_key + PART + 8 * j >= key_count) scores[r][j] = LOWEST;
      peak = max(peak, scores[r][j]);
    }
    exchange[row_of(r) * 2 + PART / 4][PART % 4] = peak;
  }
}

void weigh_keys() {
  UNROLLED(r, ROWS) {
    const float peak = largest_of(max(exchange[row_of(r) * 2], exchange[row_of(r) * 2 + 1]));
    const float shrink = exp2(peaks[r] - peak);
    peaks[r] = peak;
    totals[r] *= shrink;
    sums[r] *= shrink;
    UNROLLED(j, OWN_KEYS) {
      const float weight = exp2(scores[r][j] - peak);
      totals[r] += weight;
      weights[row_of(r) * WEIGHT_PITCH + 2 * j + PART / 4][PART % 4] = weight;
    }
  }
}

void add_values() {
  for (uint first = 0; first < KEYS / 4; first += 2) UNROLLED(quad, 2) {
    vec4 weight[ROWS];
    UNROLLED(r, ROWS) weight[r] = weights[row_of(r) * WEIGHT_PITCH + first + quad];
    UNROLLED(i, 4) UNROLLED(h, 2) {
      const vec4 value = tile[((first + quad) * 4 + i) * PITCH + PART + 8 * h];
      UNROLLED(r, ROWS) sums[r][h] = fma(vec4(weight[r][i]), value, sums[r][h]);
    }
  }
}

void main() {
  enter_tile(QUERIES);
  UNROLLED(i, LOADS) next[i] = fetch_key(row_of(i), PART);
  UNROLLED(r, ROWS) {
    const Octet query = widen_q(fetch_query(row_of(r), PART)) * SCORE_SCALE;
    UNROLLED(h, 2) queries[row_of(r) * PITCH + 2 * PART + h] = query[h];
    peaks[r] = LOWEST;
    totals[r] = 0;
    sums[r] = Octet(0);
  }
  for (uint first_key = 0; first_key < key_count; first_key += KEYS) {
    UNROLLED(i, LOADS) stage_octet(i, widen_k(next[i]));
    barrier();
    UNROLLED(i, LOADS) next[i] = fetch_value(first_key + row_of(i), PART);
    score_keys(first_key);
    barrier();
    weigh_keys();
    UNROLLED(i, LOADS) stage_octet(i, widen_v(next[i]));
    barrier();
    UNROLLED(i, LOADS) next[i] = fetch_key(first_key + KEYS + row_of(i), PART);
    add_values();
    barrier();
  }
  UNROLLED(r, ROWS) exchange[row_of(r) * 2 + PART / 4][PART % 4] = totals[r];
  barrier();
  UNROLLED(r, ROWS) {
    const float total = sum_of(exchange[row_of(r) * 2] + exchange[row_of(r) * 2 + 1]);
    UNROLLED(h, 2) store_quad(row_of(r), 4 * PART + 32 * h, sums[r][h] / total);
  }
}
