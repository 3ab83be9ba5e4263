// Partial results of attention, each over some of the keys.
const uint SHARE = 17;  // Quads in one: the sums, then its peak and total weight.
const float SCORE_SCALE = 0.18033688;  // log2(e) / 8, because the kernels use exp2.

// A quad of a partial result.
struct Share {
  vec4 sum;
  float peak;
  float total;
};

// Defines a function that joins one quad of `count` of them. A row of queries has sixteen quads.
#define JOINING(name, share_of, count)                                    \
  Share name(uint quad) {                                                 \
    Share parts[count], joined = Share(vec4(0), LOWEST, 0);               \
    UNROLLED(i, count) parts[i] = share_of(i, quad);                      \
    UNROLLED(i, count) joined.peak = max(joined.peak, parts[i].peak);     \
    UNROLLED(i, count) {                                                  \
      const float weight = exp2(parts[i].peak - joined.peak);             \
      joined.sum += weight * parts[i].sum;                                \
      joined.total += weight * parts[i].total;                            \
    }                                                                     \
    return joined;                                                        \
  }
