// Online softmax for plain cooperative matrices. Which lane holds which of their elements is the
// driver's secret, so scores pass over the desk, where each lane takes a run of one row.
const uint RUN = KEYS * ROWS / SUBGROUP / 4;  // Quads of scores for each lane.

#define ROW (gl_SubgroupInvocationID % ROWS)
#define PART (gl_SubgroupInvocationID / ROWS)

float peak, total;

void start_softmax() {
  peak = LOWEST;
  total = 0;
}

// The barriers stay outside the branches: lavapipe holds the whole work-group at each.
void scale_sums(bool needed, float factor) {
  if (needed && PART == 0) {
    UNROLLED(j, UNIT_N / 4) desks[desk(ROW) + j] = floatBitsToUint(vec4(factor));
  }
  share_desk();
  if (needed) UNROLLED(i, UNITS_M) {
    SumUnit factors;
    coopMatLoad(factors, desks, desk(i * UNIT_M), DESK_PITCH, BY_ROWS);
    UNROLLED(j, HEAD / UNIT_N) sums[i][j] *= factors;
  }
  share_desk();
}

void read_scores(out vec4 run[RUN]) {
  UNROLLED(i, UNITS_M) UNROLLED(j, KEYS / UNIT_N) {
    coopMatStore(scores[i][j], desks, desk(i * UNIT_M) + j * UNIT_N / 4, DESK_PITCH, BY_ROWS);
  }
  share_desk();
  UNROLLED(j, RUN) run[j] = uintBitsToFloat(desks[desk(ROW) + PART * RUN + j]);
}

// From a lane's scores to the weights, of which only the first `count` are not zero.
void weigh_run(vec4 run[RUN], uint count) {
  if (count < KEYS) UNROLLED(j, RUN) {
    const uvec4 key = (PART * RUN + j) * 4 + uvec4(0, 1, 2, 3);
    run[j] = mix(vec4(LOWEST), run[j], lessThan(key, uvec4(count)));
  }
  vec4 peaks = run[0];
  UNROLLED(j, RUN - 1) peaks = max(peaks, run[j + 1]);
  float latest = largest_of(peaks) * SCORE_SCALE;
  [[unroll]] for (uint other = ROWS; other < SUBGROUP; other *= 2) {
    latest = max(latest, subgroupShuffleXor(latest, other));
  }
  share_desk();
  const bool rises = subgroupAny(latest > peak + HEADROOM);
  float shrink = 1;
  if (rises) {
    latest = max(latest, peak);
    shrink = exp2(peak - latest);
    peak = latest;
    total *= shrink;
  }
  scale_sums(rises, shrink);
  UNROLLED(j, RUN / 2) {
    const Octet octet =
        Octet(exp2(run[2 * j] * SCORE_SCALE - peak), exp2(run[2 * j + 1] * SCORE_SCALE - peak));
    total += sum_of(octet[0] + octet[1]);
    desks[desk(ROW) + PART * RUN / 2 + j] = pack_octet(octet);
  }
  share_desk();
  UNROLLED(i, UNITS_M) UNROLLED(d, KEYS / UNIT_K) {
    coopMatLoad(weights[i][d], desks, desk(i * UNIT_M) + d * UNIT_K / 8, DESK_PITCH, BY_ROWS);
  }
}

void finish_softmax() {
  [[unroll]] for (uint other = ROWS; other < SUBGROUP; other *= 2) {
    total += subgroupShuffleXor(total, other);
  }
  share_desk();
  scale_sums(true, 1 / total);
}
