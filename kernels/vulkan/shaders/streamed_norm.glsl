// The layer norm of matmul_streamed.comp, which leaves the normalised rows in its pool.
const uint NORM_LOADS = NORM_QUADS == 0 ? 1 : (NORM_QUADS + THREADS - 1) / THREADS;
const uint NORM_ROWS = NORM_QUADS == 0 ? 1 : ROWS;
const uint NORM_THREADS = NORM_QUADS < THREADS ? NORM_QUADS : THREADS;

shared vec2 moments[NORM_ROWS][8];

// Within a panel, quads are ordered so that neighbouring threads read neighbouring ones.
uint pool_place(uint r, uint quad) {
  const uint piece = quad % 16 / (2 * PIECE_OCTETS), within = quad % (2 * PIECE_OCTETS);
  return r * NORM_QUADS + quad / 16 * 16 + within * PIECES + piece;
}

Octet normalised_octet(uint r, uint k) {
  if (inputs_left(k) <= 0) return Octet(0);
  return Octet(pool[pool_place(r, k / 4)], pool[pool_place(r, k / 4 + 1)]);
}

void normalise_rows(uint first_row) {
  vec4 gains[NORM_LOADS], shifts[NORM_LOADS], x[NORM_ROWS][NORM_LOADS];
  float pivots[NORM_ROWS];
  UNROLLED(i, NORM_LOADS) {
    const uint k = min(THREAD + i * THREADS, NORM_QUADS - 1) * 4;
    gains[i] = read4_gain(gain_offset + k, 1, 4);
    shifts[i] = read4_shift(shift_offset + k, 1, 4);
    UNROLLED(r, NORM_ROWS) x[r][i] = read4_a(place(A, min(first_row + r, M - 1), 0) + k, 1, 4);
  }
  UNROLLED(r, NORM_ROWS) pivots[r] = pivot_of(place(A, min(first_row + r, M - 1), 0));
  UNROLLED(r, NORM_ROWS) {
    vec2 moment = vec2(0);
    UNROLLED(i, NORM_LOADS) {
      x[r][i] -= pivots[r];
      if (THREAD + i * THREADS < NORM_QUADS) moment += vec2(sum_of(x[r][i]), dot(x[r][i], x[r][i]));
    }
    if (THREAD < NORM_THREADS) pool[r * NORM_QUADS + THREAD].xy = moment;
  }
  barrier();
  if (THREAD < NORM_ROWS * 8) {
    vec2 moment = vec2(0);
    UNROLLED(i, NORM_THREADS / 8) moment += pool[THREAD / 8 * NORM_QUADS + THREAD % 8 + 8 * i].xy;
    moments[THREAD / 8][THREAD % 8] = moment;
  }
  barrier();
  UNROLLED(r, NORM_ROWS) {
    vec2 moment = vec2(0);
    UNROLLED(i, 8) moment += moments[r][i];
    const vec2 norm = mean_and_scale(moment);
    UNROLLED(i, NORM_LOADS) {
      const uint quad = THREAD + i * THREADS;
      const vec4 normalised = (x[r][i] - norm.x) * norm.y * gains[i] + shifts[i];
      if (quad < NORM_QUADS) pool[pool_place(r, quad)] = normalised;
    }
  }
  barrier();
}
