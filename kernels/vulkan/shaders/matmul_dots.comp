// out = activation(a b + bias) + add by integer dot products, for quantised weights and an `a` that
// round_rows.comp has rounded. The Matrix of `a` counts rows, and holds those of all batches and
// the last block.
//
// A work-group owns a TILE_M by TILE_N tile and walks K a panel at a time. Rows of both operands
// are staged in shared memory in the form that round_rows.comp gives, while the next panel waits in
// registers. A thread owns ROWS rows of QUADS quads. It sums 32 terms as integers, then scales them.
#version 450
#include "tensor.glsl"
#include "dots.glsl"
#include "product.glsl"

layout(constant_id = 9) const uint TILE_M = 64;
layout(constant_id = 10) const uint TILE_N = 64;
layout(constant_id = 11) const uint ROWS = 8;
layout(constant_id = 12) const uint QUADS = 1;
layout(constant_id = 13) const uint BUFFERS = 1;

const uint PITCH = 5;
const uint DOWN = TILE_M / ROWS;
const uint ACROSS = TILE_N / 4 / QUADS;
const uint PIECES = 8 / PIECE_OCTETS;
const uint BLOCKS_A = TILE_M * PITCH;
const uint LOADS_A = (BLOCKS_A + THREADS - 1) / THREADS;
const uint LOADS_B = TILE_N * PIECES / THREADS;
const uint STAGE = (TILE_M + TILE_N) * PITCH;

shared uvec4 stage[BUFFERS * STAGE];

uvec4 next_a[LOADS_A];
Raw next_b[LOADS_B];
vec4 sums[ROWS][QUADS];
float inputs[ROWS];  // Without group scales, the sum of each row of `a`.

uint load_row(uint i) { return THREAD / PIECES + i * (THREADS / PIECES); }

void fetch_step(uvec2 corner, uint k) {
  const Matrix a = operands[A];
  const uint first = (k / PANEL_WIDTH * a.row + a.offset + corner.x) * PITCH + THREAD;
  UNROLLED(i, LOADS_A) next_a[i] = a_blocks[min(first + i * THREADS, a.column)];
  UNROLLED(i, LOADS_B) {
    next_b[i] = fetch_right(corner.y + load_row(i), k + THREAD % PIECES * PIECE_OCTETS * 8, true);
  }
}

// Weights are ordered so that neighbouring threads read neighbouring rows.
uint weights_place(uint quad, uint member) { return BLOCKS_A + (member * (TILE_N / 4) + quad) * PITCH; }

void stage_step(uint base) {
  UNROLLED(i, LOADS_A) {
    const uint block = THREAD + i * THREADS;
    if (block < BLOCKS_A) stage[base + block] = next_a[i];
  }
  UNROLLED(i, LOADS_B) {
    const uint row = base + weights_place(load_row(i) / 4, load_row(i) % 4);
    const uint first = THREAD % PIECES * (PIECE_OCTETS / 2);
    UNROLLED(block, PIECE_OCTETS / 2) {
      stage[row + first + block] = uvec4(weight_bytes(next_b[i].low, 2 * block, FORMAT == INT4),
                                         weight_bytes(next_b[i].low, 2 * block + 1, FORMAT == INT4));
    }
    if (GROUP_SCALES && first % 2 == 0) stage[row + 4][first / 2] = next_b[i].high.x;
  }
}

void multiply_half(uint base, uint side) {
  uvec4 right[QUADS][4][2];
  vec4 scales[QUADS], offsets[QUADS];
  UNROLLED(j, QUADS) UNROLLED(c, 4) {
    const uint row = base + weights_place(THREAD % ACROSS + j * ACROSS, c);
    UNROLLED(block, 2) right[j][c][block] = stage[row + 2 * side + block];
    const vec2 line = GROUP_SCALES ? unpackHalf2x16(stage[row + 4][side]) : vec2(0);
    scales[j][c] = line.x;
    offsets[j][c] = line.y;
  }
  UNROLLED(r, ROWS) {
    const uint row = base + (THREAD / ACROSS + r * DOWN) * PITCH;
    const uvec4 left[2] = {stage[row + 2 * side], stage[row + 2 * side + 1]};
    const vec2 terms = uintBitsToFloat(uvec2(stage[row + 4][2 * side], stage[row + 4][2 * side + 1]));
    inputs[r] += terms.y;
    UNROLLED(j, QUADS) {
      ivec4 dots = ivec4(EMPTY_SUM);
      UNROLLED(i, 8) UNROLLED(c, 4) {
        dots[c] = add_dot(dots[c], left[i / 4][i % 4], right[j][c][i / 4][i % 4]);
      }
      const vec4 values =
          vec4(value_of(dots.x), value_of(dots.y), value_of(dots.z), value_of(dots.w));
      if (GROUP_SCALES) sums[r][j] = fma(offsets[j], terms.yyyy, sums[r][j]);
      sums[r][j] = fma(GROUP_SCALES ? values * scales[j] : values, terms.xxxx, sums[r][j]);
    }
  }
}

void store_tile(uvec2 corner) {
  UNROLLED(j, QUADS) {
    const uint n = corner.y + (THREAD % ACROSS + j * ACROSS) * 4;
    if (!GROUP_SCALES) UNROLLED(c, 4) {
      const vec2 line = scale_and_offset(fetch_right(n + c, 0, true));
      UNROLLED(r, ROWS) sums[r][j][c] = line.x * sums[r][j][c] + line.y * inputs[r];
    }
    UNROLLED(run, ROWS / 4) {
      const uint m = corner.x + THREAD / ACROSS + run * 4 * DOWN;
      Addends addends[4];
      UNROLLED(r, 4) addends[r] = fetch_addends(m + r * DOWN, n);
      UNROLLED(r, 4) finish_quad(m + r * DOWN, n, sums[4 * run + r][j], addends[r]);
    }
  }
}

void main() {
  const uvec2 corner = enter_tile(TILE_M, TILE_N, M < N);
  UNROLLED(r, ROWS) {
    inputs[r] = 0;
    UNROLLED(j, QUADS) sums[r][j] = vec4(0);
  }
  fetch_step(corner, 0);
  uint base = 0;
  for (uint k = 0; k < K; k += PANEL_WIDTH) {
    stage_step(base);
    barrier();
    fetch_step(corner, next_step(k, PANEL_WIDTH));
    [[dont_unroll]] for (uint side = 0; side < 2; ++side) multiply_half(base, side);
    if (BUFFERS == 1) barrier();
    else base = STAGE - base;
  }
  store_tile(corner);
}
