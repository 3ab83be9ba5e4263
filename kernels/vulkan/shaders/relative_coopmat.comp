// Attention with relative positions, as core/operations.h defines it, on cooperative matrices. qkv
// and positions are aligned f16.
//
// A work-group takes neighbouring rows of one head, ROWS for each subgroup, and serves the sequences
// among them one after another. A step stages KEYS keys and their values in shared memory. A
// subgroup also scores its queries against the BAND of distances between them and those keys, and
// each lane picks those of its own row from the desk. Positions wait in a ring, to which a step adds
// KEYS. To fit in 48 KiB, the keys lie on the desks until they have been scored.
#version 450
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#include "coopmat.glsl"

INPUT(qkv, 0)
INPUT(positions, 1)
INPUT(biases, 2)
INDICES(bounds, 3)
OUTPUT(result, 4)

layout(constant_id = 13) const uint ROWS = 16;
layout(constant_id = 15) const uint HEAD = 128;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint total_rows, width, reach, biases_offset, bounds_offset;
  Matrix qkv_matrix, positions_matrix, result_matrix;
};

#define SCORE_SCALE (1.44269504 * inversesqrt(float(HEAD)))  // The kernel uses exp2.
#define BAND (KEYS + ROWS)
#define DESK_COLUMNS BAND
#define KEYS_ON_DESKS true
#include "desk.glsl"
#include "desk_softmax.glsl"

const uint OCTETS = HEAD / 8, PITCH = OCTETS + 1, LOADS = KEYS * OCTETS / THREADS;
const uint PART_COLUMNS = 32;  // So many columns of queries or sums cross the desk at a time.
const uint TILE = SUBGROUPS * ROWS, RING = TILE + KEYS;

shared uvec4 ring[RING * PITCH];
shared uvec4 values[KEYS * PITCH];

LeftUnit queries[2][UNITS_M][HEAD / UNIT_K];  // With the bias for keys, and for positions.
uvec4 next_keys[LOADS], next_values[LOADS], next_positions[LOADS];
uint column, first, first_row, begin, end;

// Rows outside the sequence repeat the nearest one inside.
uvec4 fetch(uint row, uint from) {
  return qkv_blocks[(qkv_matrix.offset + clamp(row, begin, end - 1) * qkv_matrix.row + from) / 8];
}

// Number `octet` of the positions, counted from that of the tile's last row and the first key.
uvec4 fetch_position(uint octet) {
  const uint entry = clamp(int(reach - TILE + begin - first + octet / OCTETS), 0, int(2 * reach - 2));
  const uint at = positions_matrix.offset + entry * positions_matrix.row + column;
  return positions_blocks[at / 8 + octet % OCTETS];
}

void fetch_keys(uint first_key) {
  UNROLLED(i, LOADS) {
    const uint at = THREAD + i * THREADS;
    next_keys[i] = fetch(first_key + at / OCTETS, width + column + at % OCTETS * 8);
    next_values[i] = fetch(first_key + at / OCTETS, 2 * width + column + at % OCTETS * 8);
    next_positions[i] = fetch_position((TILE + first_key - begin) * OCTETS + at);
  }
}

void load_queries() {
  const uint UNITS = PART_COLUMNS / UNIT_K, PART_OCTETS = PART_COLUMNS / 8;
  UNROLLED(part, HEAD / PART_COLUMNS) {
    share_desk();
    for (uint i = gl_SubgroupInvocationID; i < ROWS * PART_OCTETS; i += SUBGROUP) {
      const uint from = column + part * PART_COLUMNS + i % PART_OCTETS * 8;
      const Octet q = widen(Raw(fetch(first_row + i / PART_OCTETS, from), uvec4(0)), true);
      UNROLLED(b, 2) {
        desks[desk(i / PART_OCTETS) + b * PART_OCTETS + i % PART_OCTETS] =
            pack_octet(q + read8_biases(biases_offset + b * width + from, 1, 8));
      }
    }
    share_desk();
    UNROLLED(b, 2) UNROLLED(i, UNITS_M) UNROLLED(d, UNITS) {
      coopMatLoad(queries[b][i][part * UNITS + d], desks,
                  desk(i * UNIT_M) + b * PART_OCTETS + d * UNIT_K / 8, DESK_PITCH, BY_ROWS);
    }
  }
}

void score_positions(uint walked, out vec4 run[RUN]) {
  UNROLLED(j, BAND / UNIT_N) {
    const uint at = (walked + TILE - (gl_SubgroupID + 1) * ROWS + j * UNIT_N) % RING * PITCH;
    SumUnit band[UNITS_M];
    UNROLLED(i, UNITS_M) band[i] = SumUnit(0.0);
    UNROLLED(d, HEAD / UNIT_K) {
      RightUnit position;
      coopMatLoad(position, ring, at + d * UNIT_K / 8, PITCH, BY_COLUMNS);
      UNROLLED(i, UNITS_M) band[i] = coopMatMulAdd(queries[1][i][d], position, band[i]);
    }
    UNROLLED(i, UNITS_M) {
      coopMatStore(band[i], desks, desk(i * UNIT_M) + j * UNIT_N / 4, DESK_PITCH, BY_ROWS);
    }
  }
  share_desk();
  UNROLLED(j, RUN * 4) {
    const uint at = ROWS - 1 - ROW + PART * RUN * 4 + j;
    run[j / 4][j % 4] = uintBitsToFloat(desks[desk(ROW) + at / 4][at % 4]);
  }
  share_desk();
}

void take_step(uint first_key) {
  UNROLLED(i, UNITS_M) UNROLLED(j, KEYS / UNIT_N) scores[i][j] = SumUnit(0.0);
  UNROLLED(d, HEAD / UNIT_K) UNROLLED(j, KEYS / UNIT_N) {
    RightUnit key;
    coopMatLoad(key, desks, j * UNIT_N * PITCH + d * UNIT_K / 8, PITCH, BY_COLUMNS);
    UNROLLED(i, UNITS_M) scores[i][j] = coopMatMulAdd(queries[0][i][d], key, scores[i][j]);
  }
  barrier();
  vec4 relative[RUN], run[RUN];
  score_positions(first_key - begin, relative);
  read_scores(run);
  UNROLLED(j, RUN) run[j] += relative[j];
  weigh_run(run, end - first_key);
  UNROLLED(d, KEYS / UNIT_K) UNROLLED(j, HEAD / UNIT_N) {
    RightUnit value;
    coopMatLoad(value, values, d * UNIT_K * PITCH + j * UNIT_N / 8, PITCH, BY_ROWS);
    UNROLLED(i, UNITS_M) sums[i][j] = coopMatMulAdd(weights[i][d], value, sums[i][j]);
  }
}

void store_quad(uint row, uint from, vec4 quad) {
  write4_result(result_matrix.offset + row * result_matrix.row + column + from, 1, 4, quad);
}

void store_rows() {
  const uint UNITS = PART_COLUMNS / UNIT_N, QUADS = PART_COLUMNS / 4;
  UNROLLED(part, HEAD / PART_COLUMNS) {
    share_desk();
    UNROLLED(i, UNITS_M) UNROLLED(j, UNITS) {
      coopMatStore(sums[i][part * UNITS + j], desks, desk(i * UNIT_M) + j * UNIT_N / 4, DESK_PITCH,
                   BY_ROWS);
    }
    share_desk();
    for (uint i = gl_SubgroupInvocationID; i < ROWS * QUADS; i += SUBGROUP) {
      const uint row = first_row + i / QUADS;
      const vec4 quad = uintBitsToFloat(desks[desk(i / QUADS) + i % QUADS]);
      if (row >= begin && row < end) store_quad(row, part * PART_COLUMNS + i % QUADS * 4, quad);
    }
  }
}

void attend() {
  barrier();
  UNROLLED(i, TILE * OCTETS / THREADS) {
    const uint at = THREAD + i * THREADS;
    ring[at / OCTETS * PITCH + at % OCTETS] = fetch_position(at);
  }
  fetch_keys(begin);
  load_queries();
  start_softmax();
  UNROLLED(i, UNITS_M) UNROLLED(j, HEAD / UNIT_N) sums[i][j] = SumUnit(0.0);
  for (uint first_key = begin; first_key < end; first_key += KEYS) {
    barrier();
    UNROLLED(i, LOADS) {
      const uint at = THREAD + i * THREADS;
      desks[at / OCTETS * PITCH + at % OCTETS] = next_keys[i];
      values[at / OCTETS * PITCH + at % OCTETS] = next_values[i];
      ring[(TILE + first_key - begin + at / OCTETS) % RING * PITCH + at % OCTETS] = next_positions[i];
    }
    barrier();
    fetch_keys(first_key + KEYS);
    take_step(first_key);
  }
  finish_softmax();
  store_rows();
}

void main() {
  const uint tiles = divide_up(total_rows, TILE);
  first = GROUP % tiles * TILE;
  column = GROUP / tiles * HEAD;
  first_row = first + gl_SubgroupID * ROWS;
  for (uint row = first; row < min(first + TILE, total_rows); row = max(row + 1, end)) {
    begin = bounds[bounds_offset + 2 * row];
    end = bounds[bounds_offset + 2 * row + 1];
    if (begin < end) {
      attend();
    } else {
      for (uint from = THREAD * 4; from < HEAD; from += THREADS * 4) store_quad(row, from, vec4(0));
    }
  }
}
