// out = softmax(q k^T / 8) v on cooperative matrices, with online softmax: all but the softmax.
//
// A work-group owns a tile of queries of one head, ROWS for each subgroup, and walks the keys, KEYS
// at a time, staging them and their values in shared memory.
#include "attention.glsl"
#define HEAD 64
#define KEYS_ON_DESKS false
#include "desk.glsl"

const uint LOADS = KEYS * 8 / THREADS;
const uint PITCH = 9;

shared uvec4 keys[KEYS * PITCH];
shared uvec4 values[KEYS * PITCH];

LeftUnit queries[UNITS_M][64 / UNIT_K];
Raw next_keys[LOADS], next_values[LOADS];

// The softmax, which the including file defines.
void start_softmax();
void weigh_keys(uint first_key);  // From scores to weights; it may scale the sums.
void finish_softmax();            // Divides the sums by the total weight.

uint load_row(uint i) { return THREAD / 8 + i * (THREADS / 8); }

void fetch_keys(uint first_key) {
  UNROLLED(i, LOADS) {
    next_keys[i] = fetch_key(first_key + load_row(i), THREAD % 8);
    next_values[i] = fetch_value(first_key + load_row(i), THREAD % 8);
  }
}

void load_queries() {
  for (uint i = gl_SubgroupInvocationID; i < ROWS * 8; i += SUBGROUP) {
    desks[desk(i / 8) + i % 8] = narrow_q(fetch_query(gl_SubgroupID * ROWS + i / 8, i % 8));
  }
  share_desk();
  UNROLLED(i, UNITS_M) UNROLLED(d, 64 / UNIT_K) {
    coopMatLoad(queries[i][d], desks, desk(i * UNIT_M) + d * UNIT_K / 8, DESK_PITCH, BY_ROWS);
  }
}

void score_keys() {
  UNROLLED(i, UNITS_M) UNROLLED(j, KEYS / UNIT_N) scores[i][j] = SumUnit(0.0);
  UNROLLED(d, 64 / UNIT_K) UNROLLED(j, KEYS / UNIT_N) {
    RightUnit key;
    coopMatLoad(key, keys, j * UNIT_N * PITCH + d * UNIT_K / 8, PITCH, BY_COLUMNS);
    UNROLLED(i, UNITS_M) scores[i][j] = coopMatMulAdd(queries[i][d], key, scores[i][j]);
  }
}

void add_values() {
  UNROLLED(d, KEYS / UNIT_K) UNROLLED(j, 64 / UNIT_N) {
    RightUnit value;
    coopMatLoad(value, values, d * UNIT_K * PITCH + j * UNIT_N / 8, PITCH, BY_ROWS);
    UNROLLED(i, UNITS_M) sums[i][j] = coopMatMulAdd(weights[i][d], value, sums[i][j]);
  }
}

void store_rows() {
  const uint UNITS = DESK_COLUMNS / UNIT_N, QUADS = DESK_COLUMNS / 4;
  UNROLLED(pass, 64 / DESK_COLUMNS) {
    share_desk();
    UNROLLED(i, UNITS_M) UNROLLED(j, UNITS) {
      coopMatStore(sums[i][pass * UNITS + j], desks, desk(i * UNIT_M) + j * UNIT_N / 4, DESK_PITCH,
                   BY_ROWS);
    }
    share_desk();
    for (uint i = gl_SubgroupInvocationID; i < ROWS * QUADS; i += SUBGROUP) {
      store_quad(gl_SubgroupID * ROWS + i / QUADS, pass * DESK_COLUMNS + i % QUADS * 4,
                 uintBitsToFloat(desks[desk(i / QUADS) + i % QUADS]));
    }
  }
}

void main() {
  enter_tile(SUBGROUPS * ROWS);
  fetch_keys(0);
  load_queries();
  start_softmax();
  UNROLLED(i, UNITS_M) UNROLLED(j, 64 / UNIT_N) sums[i][j] = SumUnit(0.0);
  for (uint first_key = 0; first_key < key_count; first_key += KEYS) {
    barrier();
    UNROLLED(i, LOADS) {
      keys[load_row(i) * PITCH + THREAD % 8] = narrow_k(next_keys[i]);
      values[load_row(i) * PITCH + THREAD % 8] = narrow_v(next_values[i]);
    }
    barrier();
    fetch_keys(first_key + KEYS);
    score_keys();
    weigh_keys(first_key);
    add_values();
  }
  finish_softmax();
  store_rows();
}
