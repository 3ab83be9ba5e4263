// out = activation(a b + bias) + add on cooperative matrices: f16 operands, f32 sums.
//
// A work-group owns a TILE_M by TILE_N tile and walks K in steps of TILE_K. Both operands are
// staged in shared memory as padded rows of octets, while the next step's wait in registers. The
// subgroups form a DOWN by ACROSS by DEEP grid; those that differ in depth share a step's K, which
// keeps small tiles busy. Sums leave through the same shared memory, a strip at a time.
//
// With FUSED, `a` may be layer-normalised as it is staged, and keys and values among the outputs
// may also be stored in a cache.
//
// With LEVELS, both operands are as round_turned.comp leaves them, and the sums are integers. K and
// TILE_K then count pairs of bytes. An operand's Matrix has its first row, the rows of all batches,
// and the word where the scales start.
#version 450
#include "coopmat.glsl"
#include "product.glsl"

layout(constant_id = 12) const uint TILE_M = 64;
layout(constant_id = 13) const uint TILE_N = 64;
layout(constant_id = 14) const uint TILE_K = 32;
layout(constant_id = 15) const uint DOWN = 2;
layout(constant_id = 16) const uint ACROSS = 2;
layout(constant_id = 17) const uint DEEP = 1;
layout(constant_id = 18) const uint BUFFERS = 1;
layout(constant_id = 19) const bool BIAS_REPEATS = false;  // In every row.

const uint UNITS_M = TILE_M / DOWN / UNIT_M;
const uint UNITS_N = TILE_N / ACROSS / UNIT_N;
const uint OCTETS = TILE_K / 8;
#ifdef LEVELS
const uint UNIT_BLOCKS = (UNIT_K + 15) / 16;
const uint SPREAD = UNIT_K < 16 ? 2 : 1;  // A unit starts a block, so a short one has its own.
#else
const uint UNIT_BLOCKS = UNIT_K / 8, SPREAD = 1;
#endif
const uint UNITS_K = OCTETS * SPREAD / DEEP / UNIT_BLOCKS;
const uint PITCH = OCTETS * SPREAD + 1;
const uint STAGE = (TILE_M + TILE_N) * PITCH;
const uint LOADS_A = TILE_M * OCTETS / THREADS;
const uint LOADS_B = TILE_N * OCTETS / THREADS;
const uint QUADS = TILE_N / 4;
const uint STRIP_PITCH = QUADS + 1;
const uint STRIP = DOWN * UNIT_M * STRIP_PITCH;
const uint STORES = (DOWN * UNIT_M * QUADS + THREADS - 1) / THREADS;

shared uvec4 stage[BUFFERS * STAGE > DEEP * STRIP ? BUFFERS * STAGE : DEEP * STRIP];

Raw next_a[LOADS_A];
Raw next_b[LOADS_B];
SumUnit sums[UNITS_M][UNITS_N];

uint load_row(uint i) { return THREAD / OCTETS + i * (THREADS / OCTETS); }

#ifdef FUSED
#include "fused.glsl"

shared vec2 norms[TILE_M];
Raw next_gain, next_shift;

void measure_rows(uint first_row) {
  const uint SHARERS = THREADS / TILE_M;
  const uint row = place(A, min(first_row + THREAD / SHARERS, M - 1), 0);
  const float pivot = pivot_of(row);
  vec2 moments = vec2(0);
  for (uint first = THREAD % SHARERS * 4; first < K; first += 10 * 4 * SHARERS) UNROLLED(i, 10) {
    const uint k = first + i * 4 * SHARERS;
    const vec4 x = (read4_a(row + min(k, K - 4), 1, 4) - pivot) * float(k < K);
    moments += vec2(sum_of(x), dot(x, x));
  }
  stage[THREAD].xy = floatBitsToUint(moments);
  barrier();
  if (THREAD % SHARERS == 0) {
    UNROLLED(i, SHARERS - 1) moments += uintBitsToFloat(stage[THREAD + i + 1].xy);
    norms[THREAD / SHARERS] = mean_and_scale(moments) + vec2(pivot, 0);
  }
  barrier();
}
#endif

#ifdef LEVELS
uint block_of(Matrix levels, uint row, uint k) {
  return (k / 64 * levels.row + levels.offset + row) * 8 + k % 64 / 8;
}

void fetch_step(uvec2 corner, uint step) {
  const uint k = step + THREAD % OCTETS * 8;
  UNROLLED(i, LOADS_A) {
    next_a[i].low = a_blocks[block_of(operands[A], min(corner.x + load_row(i), M - 1), k)];
  }
  UNROLLED(i, LOADS_B) {
    next_b[i].low = b_blocks[block_of(operands[B], min(corner.y + load_row(i), N - 1), k)];
  }
}

void stage_step(uint base) {
  UNROLLED(s, SPREAD) {
    const uint first = base + THREAD % OCTETS * SPREAD + s;
    UNROLLED(i, LOADS_A) {
      stage[first + load_row(i) * PITCH] = s == 0 ? next_a[i].low : next_a[i].low.zwxy;
    }
    UNROLLED(i, LOADS_B) {
      stage[first + (TILE_M + load_row(i)) * PITCH] = s == 0 ? next_b[i].low : next_b[i].low.zwxy;
    }
  }
}

float row_scale(uint m) {
  return uintBitsToFloat(a_words[operands[A].column + operands[A].offset + min(m, M - 1)]);
}

vec4 column_scales(uint n) {
  return uintBitsToFloat(b_blocks[(operands[B].column + min(n, N - 1)) / 4]);
}

vec4 staged_sums(uint at) { return vec4(ivec4(stage[at])); }
#else
float row_scale(uint m) { return 1; }
vec4 column_scales(uint n) { return vec4(1); }
vec4 staged_sums(uint at) { return uintBitsToFloat(stage[at]); }

uvec4 left_halves(uint i) {
#ifdef FUSED
  if (gain_present) {
    const vec2 norm = norms[load_row(i)];
    const Octet x = (widen_a(next_a[i]) - norm.x) * norm.y;
    return pack_octet(matrixCompMult(x, widen_gain(next_gain)) + widen_shift(next_shift));
  }
#endif
  return narrow_a(next_a[i]);
}

void fetch_step(uvec2 corner, uint step) {
  const uint k = step + THREAD % OCTETS * 8;
  UNROLLED(i, LOADS_A) next_a[i] = fetch_left(corner.x + load_row(i), k);
  UNROLLED(i, LOADS_B) next_b[i] = fetch_right(corner.y + load_row(i), k, false);
#ifdef FUSED
  if (gain_present) {
    next_gain = fetch_gain(gain_offset + k, 1, inputs_left(k));
    next_shift = fetch_shift(shift_offset + k, 1, inputs_left(k));
  }
#endif
}

void stage_step(uint base) {
  const uint first = base + THREAD % OCTETS;
  UNROLLED(i, LOADS_A) stage[first + load_row(i) * PITCH] = left_halves(i);
  UNROLLED(i, LOADS_B) stage[first + (TILE_M + load_row(i)) * PITCH] = narrow_weights(next_b[i]);
}
#endif

void multiply_step(uint base, uvec3 seat) {
  const uint first = base + seat.z * UNITS_K * UNIT_BLOCKS;
  const uint first_a = first + seat.x * (TILE_M / DOWN) * PITCH;
  const uint first_b = first + (TILE_M + seat.y * (TILE_N / ACROSS)) * PITCH;
  UNROLLED(k, UNITS_K) {
    RightUnit right[UNITS_N];
    UNROLLED(j, UNITS_N) {
      coopMatLoad(right[j], stage, first_b + j * UNIT_N * PITCH + k * UNIT_BLOCKS, PITCH,
                  BY_COLUMNS);
    }
    UNROLLED(i, UNITS_M) {
      LeftUnit left;
      coopMatLoad(left, stage, first_a + i * UNIT_M * PITCH + k * UNIT_BLOCKS, PITCH, BY_ROWS);
      UNROLLED(j, UNITS_N) sums[i][j] = coopMatMulAdd(left, right[j], sums[i][j]);
    }
  }
}

// Where a quad of a strip belongs in the output; below the last row if the strip has no such quad.
uvec2 target_of(uvec2 corner, uint strip, uint quad) {
  const uint row = quad / QUADS;
  const uint m = corner.x + row / UNIT_M * (TILE_M / DOWN) + strip * UNIT_M + row % UNIT_M;
  return uvec2(whole_tile || row < DOWN * UNIT_M ? m : M, corner.y + quad % QUADS * 4);
}

void store_tile(uvec2 corner, uvec3 seat) {
  const uint first = seat.z * STRIP + seat.x * UNIT_M * STRIP_PITCH + seat.y * (QUADS / ACROSS);
  // All of a thread's quads are in the same columns.
  const uint n = corner.y + THREAD % QUADS * 4;
  const vec4 scales = column_scales(n), bias = fetch_bias_quad(corner.x, n);
  UNROLLED(strip, UNITS_M) {
    Addends addends[STORES];
    float row_scales[STORES];
    UNROLLED(i, STORES) {
      const uint m = target_of(corner, strip, THREAD + i * THREADS).x;
      addends[i] = Addends(BIAS_REPEATS ? bias : fetch_bias_quad(m, n), fetch_add_quad(m, n));
      row_scales[i] = row_scale(m);
    }
    barrier();
    UNROLLED(j, UNITS_N)
      coopMatStore(sums[strip][j], stage, first + j * UNIT_N / 4, STRIP_PITCH, BY_ROWS);
    barrier();
    UNROLLED(i, STORES) {
      const uint quad = THREAD + i * THREADS;
      const uvec2 target = target_of(corner, strip, quad);
      if (whole_tile || target.x < M) {
        const uint at = quad / QUADS * STRIP_PITCH + quad % QUADS;
        vec4 total = staged_sums(at);
        UNROLLED(part, DEEP - 1) total += staged_sums(at + (part + 1) * STRIP);
        total = finish_quad(target.x, target.y, total * (scales * row_scales[i]), addends[i]);
#ifdef FUSED
        cache_quad(cell_of(target.x), target.y, total);
#endif
      }
    }
  }
}

void main() {
  const uvec2 corner = enter_tile(TILE_M, TILE_N, M < N);
  const uint subgroup = gl_SubgroupID;
  const uvec3 seat =
      uvec3(subgroup % DOWN, subgroup / DOWN % ACROSS, subgroup / (DOWN * ACROSS) % DEEP);
  UNROLLED(i, UNITS_M) UNROLLED(j, UNITS_N) sums[i][j] = SumUnit(Sum(0));
  fetch_step(corner, 0);
#ifdef FUSED
  if (gain_present) measure_rows(corner.x);
#endif
  uint base = 0;
  for (uint k = 0; k < K; k += TILE_K) {
    stage_step(base);
    barrier();
    fetch_step(corner, next_step(k, TILE_K));
    multiply_step(base, seat);
    if (BUFFERS == 1) barrier();
    else base = STAGE - base;
  }
  if (UNITS_M > 1 && STORES * THREADS == DOWN * UNIT_M * QUADS && corner.x + TILE_M <= M &&
      corner.y + TILE_N <= N) {
    whole_tile = true;
    store_tile(corner, seat);
  } else {
    store_tile(corner, seat);
  }
}
