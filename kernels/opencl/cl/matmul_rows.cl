// out = activation(a b^T + bias) + add, for a [M, K] of few rows and b [N, K].
//
// A group owns ROWS rows and a band of LANES * OUTPUTS outputs, and streams that band of b once,
// 16 bytes (a chunk) at a time and one chunk ahead. Its work-items form SLICES slices of LANES that
// take turns along K, and whose sums meet in local memory at the end.

#define SLICES (GROUP / LANES)
#define BAND (LANES * OUTPUTS)

// In a tensor that is not packed, a chunk is one quad.
typedef struct {
  uint4 bits;
  uint2 scale;
} Chunk;

INLINE int shift_of(Tensor b) { return b.layout >= PANELS ? chunk_shift(b) : 2; }

INLINE Chunk fetch_chunk(Tensor b, int row, int chunk) {
  Chunk c;
  c.bits = b.layout >= PANELS ? ((const global uint4*)b.data)[chunk_index(b, row, chunk)]
                              : fetch4(b, row, chunk * 4);
  c.scale = b.type >= INT8 ? fetch_scale(b, row, chunk << chunk_shift(b)) : (uint2)0;
  return c;
}

INLINE float4 decode_quad(Tensor b, Chunk c, int quad) {
  if (b.type == INT8) return decode4(b, (uint4)(component(c.bits, quad), 0, c.scale));
  if (b.type == INT4) {
    return decode4(b, (uint4)(component(c.bits, quad / 2) >> quad % 2 * 16, 0, c.scale));
  }
  return decode4(b, quad == 0 ? c.bits : c.bits.zwxy);
}

// The rest of one row, so that a chunk's quads lie at constant distances from one address.
INLINE Tensor from_column(Tensor t, int row, int column) {
  t.data += (size_t)index_of(t, row, column) * (t.type == F16 ? 2 : 4);
  t.offset = 0;
  t.columns -= column;
  return t;
}

INLINE void multiply_chunk(Tensor a, int first_row, int k, Tensor b, const Chunk* chunks,
                           float sums[ROWS][OUTPUTS]) {
  UNROLL for (int quad = 0; quad < 8; ++quad) {
    if (quad * 4 >= 1 << shift_of(b) || (!WHOLE_CHUNKS && k + quad * 4 >= a.columns)) continue;
    float4 w[OUTPUTS];
    UNROLL for (int j = 0; j < OUTPUTS; ++j) w[j] = decode_quad(b, chunks[j], quad);
    UNROLL for (int r = 0; r < ROWS; ++r) {
      const float4 x = load4(from_column(a, min(first_row + r, a.rows - 1), k), 0, quad * 4);
      UNROLL for (int j = 0; j < OUTPUTS; ++j) sums[r][j] = add_dot(sums[r][j], x, w[j]);
    }
  }
}

KERNEL matmul_rows(INPUT(a), INPUT(b), TENSOR(bias), TENSOR(add), TENSOR(out), int activation) {
  const uint down = (out_view.shape[2] + ROWS - 1) / ROWS;
  const uint across = (out_view.shape[3] + BAND - 1) / BAND;
  const uint group = get_group_id(0);
  const int first_m = group % down * ROWS;
  const int first_n = group / down % across * BAND;
  const uint batch = group / down / across;
  const Tensor a = nth_plane(OPEN(a), batch);
  const Tensor b = nth_plane(OPEN(b), batch);

  const int lane = get_local_id(0) % LANES;
  const int slice = get_local_id(0) / LANES;
  const int shift = shift_of(b);
  const int chunks = (a.columns + (1 << shift) - 1) >> shift;

  float sums[ROWS][OUTPUTS];
  int b_rows[OUTPUTS];
  Chunk next[OUTPUTS];
  UNROLL for (int j = 0; j < OUTPUTS; ++j) {
    UNROLL for (int r = 0; r < ROWS; ++r) sums[r][j] = 0;
    b_rows[j] = min(first_n + j * LANES + lane, b.rows - 1);
    if (slice < chunks) next[j] = fetch_chunk(b, b_rows[j], slice);
  }

  for (int chunk = slice; chunk < chunks; chunk += SLICES) {
    Chunk now[OUTPUTS];
    UNROLL for (int j = 0; j < OUTPUTS; ++j) {
      now[j] = next[j];
      if (chunk + SLICES < chunks) next[j] = fetch_chunk(b, b_rows[j], chunk + SLICES);
    }
    multiply_chunk(a, first_m, chunk << shift, b, now, sums);
  }

  local float4 parts[SLICES][ROWS][BAND / 4];
  UNROLL for (int r = 0; r < ROWS; ++r) {
    UNROLL for (int j = 0; j < OUTPUTS; ++j) {
      ((local float*)parts[slice][r])[j * LANES + lane] = sums[r][j];
    }
  }
  BARRIER();
  const int r = get_local_id(0) / (BAND / 4);
  const int quad = get_local_id(0) % (BAND / 4);
  if (r < ROWS) {
    float4 sum = 0;
    UNROLL for (int s = 0; s < SLICES; ++s) sum += parts[s][r][quad];
    finish4(nth_plane(OPEN(bias), batch), activation, nth_plane(OPEN(add), batch),
            nth_plane(OPEN(out), batch), first_m + r, first_n + quad * 4, sum);
  }
}
