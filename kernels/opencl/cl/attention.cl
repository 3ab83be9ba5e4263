// out = softmax(q k^T / 8) v, on views of [clips, heads, T, 64], with an online softmax.
//
// A group takes QUERIES queries of one head through the keys, 32 at a time. Eight neighbouring
// work-items share four queries: each scores 4 of the keys, then sums 8 of the 64 output columns.
// A query's weights change hands through the local memory that held the keys.

#define TEAMS (GROUP / 8)
#define QUERIES (TEAMS * 4)
#define KEYS 32
// Quads in a line of queries or keys, and in one of weights; odd, against bank conflicts.
#define PITCH 17
#define WEIGHT_PITCH 9
#define SHARED_QUADS (KEYS * PITCH > QUERIES * WEIGHT_PITCH ? KEYS * PITCH : QUERIES * WEIGHT_PITCH)

// Rows past the end repeat the last one.
INLINE void stage(Tensor t, int first, int rows, float scale, local float4* lines, int pitch) {
  UNROLL for (int n = 0; n < rows / (GROUP / 16); ++n) {
    const int row = n * (GROUP / 16) + get_local_id(0) / 16;
    const int quad = get_local_id(0) % 16;
    lines[row * pitch + quad] = load4(t, min(first + row, t.rows - 1), quad * 4) * scale;
  }
}

// scores[i] holds query team + i * TEAMS against keys lane, lane + 8, lane + 16 and lane + 24.
INLINE void score(const local float4* queries, const local float4* keys, float4* scores) {
  UNROLL for (int i = 0; i < 4; ++i) scores[i] = 0;
  UNROLL for (int d = 0; d < 16; ++d) {
    float4 k[4];
    UNROLL for (int j = 0; j < 4; ++j) k[j] = keys[j * 8 * PITCH + d];
    UNROLL for (int i = 0; i < 4; ++i) {
      const float4 q = queries[i * TEAMS * PITCH + d];
      scores[i] = (float4)(add_dot(scores[i].x, q, k[0]), add_dot(scores[i].y, q, k[1]),
                           add_dot(scores[i].z, q, k[2]), add_dot(scores[i].w, q, k[3]));
    }
  }
}

INLINE void mix_values(const local float4* weights, const local float4* values, float8* sums) {
  UNROLL for (int lane = 0; lane < 8; ++lane) {
    float8 v[4];
    UNROLL for (int j = 0; j < 4; ++j) {
      v[j] = (float8)(values[(lane + j * 8) * 16], values[(lane + j * 8) * 16 + 8]);
    }
    UNROLL for (int i = 0; i < 4; ++i) {
      const float4 w = weights[i * TEAMS * WEIGHT_PITCH + lane];
      sums[i] += w.x * v[0];
      sums[i] += w.y * v[1];
      sums[i] += w.z * v[2];
      sums[i] += w.w * v[3];
    }
  }
}

KERNEL attention(INPUT(q), INPUT(k), INPUT(v), TENSOR(out)) {
  local float4 queries[QUERIES * PITCH];
  local float4 keys_then_weights[SHARED_QUADS];
  local float4 values[KEYS * 16];
  local float4 exchange[QUERIES][2];
  const uint blocks = (q_view.shape[2] + QUERIES - 1) / QUERIES;
  const uint head = get_group_id(0) / blocks;
  const int first = get_group_id(0) % blocks * QUERIES;
  const int lane = get_local_id(0) % 8;
  const int team = get_local_id(0) / 8;
  const Tensor k = nth_plane(OPEN(k), head);
  const Tensor v = nth_plane(OPEN(v), head);
  stage(nth_plane(OPEN(q), head), first, QUERIES, M_LOG2E_F / 8, queries, PITCH);

  float8 sums[4];
  float peaks[4];
  float totals[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    sums[i] = 0;
    peaks[i] = -MAXFLOAT;
    totals[i] = 0;
  }

  for (int key = 0; key < k.rows; key += KEYS) {
    stage(k, key, KEYS, 1, keys_then_weights, PITCH);
    stage(v, key, KEYS, 1, values, 16);
    BARRIER();
    float4 scores[4];
    score(queries + team * PITCH, keys_then_weights + lane * PITCH, scores);
    const int4 inside = key + lane + (int4)(0, 8, 16, 24) < k.rows;
    UNROLL for (int i = 0; i < 4; ++i) {
      scores[i] = select((float4)-INFINITY, scores[i], inside);
      ((local float*)exchange[team + i * TEAMS])[lane] = largest4(scores[i]);
    }
    BARRIER();
    UNROLL for (int i = 0; i < 4; ++i) {
      const int query = team + i * TEAMS;
      const float peak = fmax(peaks[i], largest4(fmax(exchange[query][0], exchange[query][1])));
      const float fade = exp2(peaks[i] - peak);
      const float4 weights = exp2(scores[i] - peak);
      keys_then_weights[query * WEIGHT_PITCH + lane] = weights;
      peaks[i] = peak;
      totals[i] = totals[i] * fade + sum4(weights);
      sums[i] *= fade;
    }
    BARRIER();
    mix_values(keys_then_weights + team * WEIGHT_PITCH, values + lane, sums);
    BARRIER();
  }

  UNROLL for (int i = 0; i < 4; ++i) ((local float*)exchange[team + i * TEAMS])[lane] = totals[i];
  BARRIER();
  const Tensor out = nth_plane(OPEN(out), head);
  UNROLL for (int i = 0; i < 4; ++i) {
    const int query = team + i * TEAMS;
    if (first + query >= out.rows) continue;
    const float8 result = sums[i] / sum4(exchange[query][0] + exchange[query][1]);
    store4(out, first + query, lane * 4, result.lo);
    store4(out, first + query, lane * 4 + 32, result.hi);
  }
}
