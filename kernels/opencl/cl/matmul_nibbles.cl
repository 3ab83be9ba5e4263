// out = activation(a b^T + bias) + add, for one row `a` of CHUNKS * 32 columns and int4 weights b.
//
// Decoding int4 would take longer than reading it. But a nibble masked in place, read as a
// subnormal float, is q times a power of two, which the input can undo; the scale and the offset
// then apply to the sums of a chunk of 32. Inputs must lie below 2^64.
//
// A group owns a band of LANES * OUTPUTS outputs. Its work-items form SLICES slices of LANES that
// take turns along K, each DEPTH chunks ahead, and whose sums meet in local memory at the end.

#define SLICES (GROUP / LANES)
#define BAND (LANES * OUTPUTS)
#define DEPTH 2
#define STAGED_QUADS 9  // For a chunk: its inputs, then their sum.

typedef struct {
  uint4 bits[OUTPUTS];
  uint2 scales[OUTPUTS];
} Chunks;

INLINE void fetch_chunks(Tensor b, const int* rows, int chunk, Chunks* to) {
  if (chunk >= CHUNKS) return;
  UNROLL for (int j = 0; j < OUTPUTS; ++j) {
    to->bits[j] = ((const global uint4*)b.data)[chunk_index(b, rows[j], chunk)];
    to->scales[j] = fetch_scale(b, rows[j], chunk * 32);
  }
}

INLINE void stage_chunk(Tensor a, int chunk, local float4* to) {
  float4 total = 0;
  UNROLL for (int n = 0; n < 8; ++n) {
    const float4 x = load4(a, 0, chunk * 32 + n * 4);
    total += x;
    to[n] = x * (n % 2 == 0 ? (float4)(0x1p64f, 0x1p60f, 0x1p56f, 0x1p52f)
                            : (float4)(0x1p48f, 0x1p44f, 0x1p64f, 0x1p60f));
  }
  to[8] = sum4(total);
}

INLINE void multiply_chunks(Tensor b, const Chunks* chunks, const local float4* x, float* sums) {
  float dots[OUTPUTS];
  UNROLL for (int j = 0; j < OUTPUTS; ++j) dots[j] = 0;
  UNROLL for (int n = 0; n < 4; ++n) {
    const float4 low = x[2 * n], high = x[2 * n + 1];
    UNROLL for (int j = 0; j < OUTPUTS; ++j) {
      const uint q = component(chunks->bits[j], n);
      const uint4 upper = (uint4)(q, q, q >> 24, q >> 24) & (uint4)(0xf0000, 0xf00000, 0xf, 0xf0);
      dots[j] = add_dot(dots[j], low, as_float4(q & (uint4)(0xf, 0xf0, 0xf00, 0xf000)));
      dots[j] = add_dot(dots[j], high, as_float4(upper));
    }
  }
  const float total = x[8].x;
  UNROLL for (int j = 0; j < OUTPUTS; ++j) {
    const float2 scale = decode_scale(b, chunks->scales[j]);
    sums[j] += dots[j] * 0x1p85f * scale.x + total * scale.y;
  }
}

KERNEL matmul_nibbles(INPUT(a), INPUT(b), TENSOR(bias), TENSOR(add), TENSOR(out), int activation) {
  local float4 staged[CHUNKS][STAGED_QUADS];
  local float4 parts[SLICES][BAND / 4];
  const Tensor b = OPEN(b);
  const int item = get_local_id(0);
  const int lane = item % LANES, slice = item / LANES;
  const int first_n = get_group_id(0) * BAND;

  float sums[OUTPUTS];
  int rows[OUTPUTS];
  UNROLL for (int j = 0; j < OUTPUTS; ++j) {
    sums[j] = 0;
    rows[j] = min(first_n + j * LANES + lane, b.rows - 1);
  }
  Chunks ahead[DEPTH];
  UNROLL for (int d = 0; d < DEPTH; ++d) fetch_chunks(b, rows, slice + d * SLICES, &ahead[d]);
  for (int chunk = item; chunk < CHUNKS; chunk += GROUP) stage_chunk(OPEN(a), chunk, staged[chunk]);
  BARRIER();

  UNROLL for (int first = 0; first < CHUNKS; first += DEPTH * SLICES) {
    UNROLL for (int d = 0; d < DEPTH; ++d) {
      const int chunk = first + d * SLICES + slice;
      if (chunk >= CHUNKS) continue;
      const Chunks now = ahead[d];
      fetch_chunks(b, rows, chunk + DEPTH * SLICES, &ahead[d]);
      multiply_chunks(b, &now, staged[chunk], sums);
    }
  }

  UNROLL for (int j = 0; j < OUTPUTS; ++j) ((local float*)parts[slice])[j * LANES + lane] = sums[j];
  BARRIER();
  if (item < BAND / 4) {
    float4 sum = 0;
    UNROLL for (int s = 0; s < SLICES; ++s) sum += parts[s][item];
    finish4(OPEN(bias), activation, OPEN(add), OPEN(out), 0, first_n + item * 4, sum);
  }
}
