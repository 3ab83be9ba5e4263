// An online softmax that stays in registers, with NV_cooperative_matrix2's reductions and
// conversions. Every element of a unit of peaks holds the peak of its row. The including file has
// the matrices of desk.glsl, and `key_count`, at which the keys end.
#define EACH(e, unit) [[unroll]] for (int e = 0; e < unit.length(); ++e)

SumUnit peaks[UNITS_M], totals[UNITS_M];

float larger(const in float a, const in float b) { return max(a, b); }
float plus(const in float a, const in float b) { return a + b; }
float within(const in uint row, const in uint column, const in float score, const in uint first) {
  return first + column < key_count ? score : LOWEST;
}

void start_softmax() {
  UNROLLED(i, UNITS_M) {
    peaks[i] = SumUnit(LOWEST);
    totals[i] = SumUnit(0.0);
  }
}

void raise_peaks(uint i, SumUnit latest) {
  SumUnit raised, shrink;
  coopMatReduceNV(raised, latest, gl_CooperativeMatrixReduceRowNV, larger);
  EACH(e, raised) {
    raised[e] = max(raised[e] * SCORE_SCALE, peaks[i][e]);
    shrink[e] = exp2(peaks[i][e] - raised[e]);
  }
  peaks[i] = raised;
  totals[i] *= shrink;
  UNROLLED(j, 64 / UNIT_N) sums[i][j] *= shrink;
}

void weigh_keys(uint first_key) {
  if (first_key + KEYS > key_count) UNROLLED(i, UNITS_M) UNROLLED(j, KEYS / UNIT_N) {
    coopMatPerElementNV(scores[i][j], scores[i][j], within, first_key + j * UNIT_N);
  }
  SumUnit latest[UNITS_M];
  float excess = 0;
  UNROLLED(i, UNITS_M) {
    latest[i] = scores[i][0];
    EACH(e, latest[i]) {
      UNROLLED(j, KEYS / UNIT_N - 1) latest[i][e] = max(latest[i][e], scores[i][j + 1][e]);
      excess = max(excess, latest[i][e] * SCORE_SCALE - peaks[i][e]);
    }
  }
  if (subgroupAny(excess > HEADROOM)) UNROLLED(i, UNITS_M) raise_peaks(i, latest[i]);
  UNROLLED(i, UNITS_M) UNROLLED(j, KEYS / UNIT_N) {
    SumUnit unit = scores[i][j];
    EACH(e, unit) unit[e] = exp2(unit[e] * SCORE_SCALE - peaks[i][e]);
    totals[i] += unit;
    weights[i][j] = LeftUnit(unit);
  }
}

void finish_softmax() {
  UNROLLED(i, UNITS_M) {
    SumUnit total;
    coopMatReduceNV(total, totals[i], gl_CooperativeMatrixReduceRowNV, plus);
    UNROLLED(j, 64 / UNIT_N) sums[i][j] /= total;
  }
}
