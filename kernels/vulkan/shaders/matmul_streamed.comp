// out = activation(a b + bias) + add for few rows, at the speed of memory.
//
// A work-group owns ROWS rows and a band of outputs, and streams the band's weights once, straight
// into registers. Its threads form TEAMS that take panels in turn. Within a team, neighbours read
// neighbouring pieces of LINES weight rows; a thread serves OUTPUTS rows and keeps DEPTH panels in
// flight. Partial sums meet in shared memory at the end.
//
// With FUSED, `a` may first be layer-normalised, and keys and values among the outputs may also be
// stored in a cache. The weights are already on their way while the norm is computed.
//
// With DOTS, the rows are rounded to bytes in shared memory, and meet quantised weights as integers.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tensor.glsl"
#ifdef DOTS
#include "dots.glsl"
#endif
#include "product.glsl"

layout(constant_id = 9) const uint ROWS = 1;
layout(constant_id = 10) const uint TEAMS = 4;
layout(constant_id = 11) const uint OUTPUTS = 1;
layout(constant_id = 12) const uint DEPTH = 1;
layout(constant_id = 13) const uint ROUNDED_OCTETS = 1;  // With DOTS, K / 8 in whole steps.
layout(constant_id = 14) const uint NORM_QUADS = 0;      // K / 4 with a norm, else 0.

const uint PIECES = 8 / PIECE_OCTETS;  // In a row of a panel.
const uint LINES = THREADS / TEAMS / PIECES;
const uint BAND = LINES * OUTPUTS;
const uint SHARES = TEAMS * PIECES / 4;  // Quads of partial sums for each output.
const uint PARTIALS = ROWS * BAND * (SHARES + 1);

// First what the norm needs, then the partial sums.
shared vec4 pool[ROWS * NORM_QUADS > PARTIALS ? ROWS * NORM_QUADS : PARTIALS];
shared vec4 totals[ROWS * BAND / 4];

#ifdef FUSED
#include "fused.glsl"
#include "streamed_norm.glsl"
#endif

Raw weights[DEPTH][OUTPUTS];
float sums[ROWS][OUTPUTS];

uint column_of(uint panel) { return panel * PANEL_WIDTH + THREAD % PIECES * PIECE_OCTETS * 8; }
uint line_of(uint output_index) { return THREAD / PIECES % LINES + output_index * LINES; }

void fetch_panels(uint first_output, uint first_panel) {
  UNROLLED(d, DEPTH) UNROLLED(j, OUTPUTS) {
      weights[d][j] =
          fetch_right(first_output + line_of(j), column_of(first_panel + d * TEAMS), true);
  }
}

Octet input_octet(uint first_row, uint r, uint k) {
#ifdef FUSED
  if (NORM_QUADS > 0) return normalised_octet(r, k);
#endif
  return widen_a(fetch_left(first_row + r, k));
}

#ifdef DOTS
#include "streamed_dots.glsl"
#else
// A piece has one scale and one offset, so they are applied to its sums and not to each weight.
void multiply_piece(uint first_row, uint k, Raw piece[OUTPUTS]) {
  float products[ROWS][OUTPUTS], inputs[ROWS];
  UNROLLED(r, ROWS) {
    inputs[r] = 0;
    UNROLLED(j, OUTPUTS) products[r][j] = !QUANTISED ? sums[r][j] : 0;
  }
  UNROLLED(octet, PIECE_OCTETS) {
    Octet w[OUTPUTS];
    UNROLLED(j, OUTPUTS) w[j] = levels_of(piece[j], octet);
    UNROLLED(r, ROWS) {
      const Octet x = input_octet(first_row, r, k + octet * 8);
      inputs[r] += sum_of(x[0] + x[1]);
      UNROLLED(j, OUTPUTS) UNROLLED(i, 8) {
        products[r][j] = fma(w[j][i / 4][i % 4], x[i / 4][i % 4], products[r][j]);
      }
    }
  }
  UNROLLED(r, ROWS) UNROLLED(j, OUTPUTS) {
    const vec2 line = scale_and_offset(piece[j]);
    if (!QUANTISED) sums[r][j] = products[r][j];
    else sums[r][j] += line.x * products[r][j] + (line.y - LEVEL_BIAS * line.x) * inputs[r];
  }
}
#endif

void gather_totals(uint team) {
  const uint share = team * PIECES + THREAD % PIECES;
  if (NORM_QUADS > 0) barrier();
  UNROLLED(r, ROWS) UNROLLED(j, OUTPUTS) {
    pool[(r * BAND + line_of(j)) * (SHARES + 1) + share / 4][share % 4] = sums[r][j];
  }
  barrier();
  for (uint i = THREAD; i < ROWS * BAND; i += THREADS) {
    vec4 total = vec4(0);
    UNROLLED(s, SHARES) total += pool[i * (SHARES + 1) + s];
    totals[i / 4][i % 4] = sum_of(total);
  }
  barrier();
}

void main() {
  const uvec2 corner = enter_tile(ROWS, BAND, true);
  const uint team = THREAD / (THREADS / TEAMS);
  fetch_panels(corner.y, team);

  const bool stores = THREAD < ROWS * BAND / 4;
  const uint m = stores ? corner.x + THREAD / (BAND / 4) : M;
  const uint n = corner.y + THREAD % (BAND / 4) * 4;
  const Addends addends = fetch_addends(m, n);
#ifdef FUSED
  const int cell = cell_of(m);
  if (NORM_QUADS > 0) normalise_rows(corner.x);
#endif
#ifdef DOTS
  round_rows(corner.x);
#endif

  UNROLLED(r, ROWS) UNROLLED(j, OUTPUTS) sums[r][j] = 0;
  for (uint panel = 0;;) {
    UNROLLED(d, DEPTH) multiply_piece(corner.x, column_of(panel + team + d * TEAMS), weights[d]);
    panel += DEPTH * TEAMS;
    if (panel * PANEL_WIDTH >= K) break;
    fetch_panels(corner.y, panel + team);
  }
  gather_totals(team);

  if (stores) {
    const vec4 quad = finish_quad(m, n, totals[THREAD], addends);
#ifdef FUSED
    cache_quad(cell, n, quad);
#endif
  }
}
