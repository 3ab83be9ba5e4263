// out = activation(a b + bias) + add in f32 arithmetic.
//
// A work-group owns a TILE_M by TILE_N tile and walks K in steps of TILE_K. Both operands are
// staged in shared memory with K outermost, while the next step's octets wait in registers. A
// thread owns QUADS_M by QUADS_N blocks of four by four outputs, spread evenly over the tile.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tensor.glsl"
#include "product.glsl"

layout(constant_id = 9) const uint TILE_M = 64;
layout(constant_id = 10) const uint TILE_N = 64;
layout(constant_id = 11) const uint TILE_K = 16;
layout(constant_id = 12) const uint QUADS_M = 1;
layout(constant_id = 13) const uint QUADS_N = 2;
layout(constant_id = 14) const uint BUFFERS = 1;

const uint OCTETS = TILE_K / 8;
const uint DOWN = TILE_M / 4 / QUADS_M;
const uint ACROSS = TILE_N / 4 / QUADS_N;
const uint LOADS_A = (TILE_M * OCTETS + THREADS - 1) / THREADS;
const uint LOADS_B = (TILE_N * OCTETS + THREADS - 1) / THREADS;
// A line holds one k of both operands. The padding after every eight lines sends the octets of one
// row, which neighbouring threads store at once, to different banks.
const uint LINE = (TILE_M + TILE_N) / 4;
const uint EIGHT_LINES = 8 * LINE + 8 / OCTETS;
const uint STAGE = OCTETS * EIGHT_LINES;

shared vec4 stage[BUFFERS * STAGE];

Raw next_a[LOADS_A];
Raw next_b[LOADS_B];
vec4 sums[QUADS_M * 4][QUADS_N];

bool inside(uint load, uint rows) { return rows * OCTETS % THREADS == 0 || load < rows * OCTETS; }

void fetch_step(uvec2 corner, uint k) {
  UNROLLED(i, LOADS_A) {
    const uint load = THREAD + i * THREADS;
    if (inside(load, TILE_M))
      next_a[i] = fetch_left(corner.x + load / OCTETS, k + load % OCTETS * 8);
  }
  UNROLLED(i, LOADS_B) {
    const uint load = THREAD + i * THREADS;
    if (inside(load, TILE_N)) {
      next_b[i] = fetch_right(corner.y + load / OCTETS, k + load % OCTETS * 8, false);
    }
  }
}

void stage_octet(uint base, uint load, Octet octet) {
  const uint row = load / OCTETS;
  const uint first = base + load % OCTETS * EIGHT_LINES + row / 4;
  UNROLLED(k, 8) stage[first + k * LINE][row % 4] = octet[k / 4][k % 4];
}

void stage_step(uint base) {
  UNROLLED(i, LOADS_A) {
    const uint load = THREAD + i * THREADS;
    if (inside(load, TILE_M)) stage_octet(base, load, widen_a(next_a[i]));
  }
  UNROLLED(i, LOADS_B) {
    const uint load = THREAD + i * THREADS;
    if (inside(load, TILE_N)) stage_octet(base + TILE_M / 4, load, widen_weights(next_b[i]));
  }
}

void multiply_line(uint line) {
  vec4 right[QUADS_N];
  UNROLLED(j, QUADS_N) right[j] = stage[line + TILE_M / 4 + THREAD % ACROSS + j * ACROSS];
  UNROLLED(i, QUADS_M) {
    const vec4 left = stage[line + THREAD / ACROSS + i * DOWN];
    UNROLLED(r, 4) UNROLLED(j, QUADS_N) {
      sums[4 * i + r][j] = fma(vec4(left[r]), right[j], sums[4 * i + r][j]);
    }
  }
}

void store_tile(uvec2 corner) {
  UNROLLED(i, QUADS_M) UNROLLED(j, QUADS_N) {
    const uint m = corner.x + (THREAD / ACROSS + i * DOWN) * 4;
    const uint n = corner.y + (THREAD % ACROSS + j * ACROSS) * 4;
    Addends addends[4];
    UNROLLED(r, 4) addends[r] = fetch_addends(m + r, n);
    UNROLLED(r, 4) finish_quad(m + r, n, sums[4 * i + r][j], addends[r]);
  }
}

void main() {
  const uvec2 corner = enter_tile(TILE_M, TILE_N, M < N);
  UNROLLED(i, QUADS_M * 4) UNROLLED(j, QUADS_N) sums[i][j] = vec4(0);
  fetch_step(corner, 0);
  uint base = 0;
  for (uint k = 0; k < K; k += TILE_K) {
    stage_step(base);
    barrier();
    fetch_step(corner, next_step(k, TILE_K));
    for (uint octet = 0; octet < OCTETS; ++octet) {
      UNROLLED(i, 8) multiply_line(base + octet * EIGHT_LINES + i * LINE);
    }
    if (BUFFERS == 1) barrier();
    else base = STAGE - base;
  }
  store_tile(corner);
}
