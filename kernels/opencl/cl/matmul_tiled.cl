// out = activation(a b^T + bias) + add, for a [M, K] and b [N, K] in any layout.
//
// A group owns TILE_M x TILE_N outputs and walks K in steps of TILE_K. Each step's operands are
// fetched into registers one step ahead, then decoded into local memory as [k][row], in BUFFERS
// copies: two save one barrier a step. A work-item keeps BLOCK_M x BLOCK_N sums in registers, as
// 4 x 4 blocks spread across the tile, so that 32 neighbours read 12 distinct quads between them.
// With STREAMED, b skips local memory. With HALF, tiles and one step's sums are f16, and an output
// that overflows them is computed again in f32.

#if HALF
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half Real;
typedef half Real4 __attribute__((ext_vector_type(4)));
#define NARROW(v) ((Real4)((half)(v).x, (half)(v).y, (half)(v).z, (half)(v).w))
#define WIDEN(v) ((float4)((float)(v).x, (float)(v).y, (float)(v).z, (float)(v).w))
#else
typedef float Real;
typedef float4 Real4;
#define NARROW(v) (v)
#endif

#define ITEMS_M (TILE_M / BLOCK_M)
#define ITEMS_N (TILE_N / BLOCK_N)
#define QUADS_M (BLOCK_M / 4)
#define QUADS_N (BLOCK_N / 4)
// Quads in a line of a tile. The extra one puts lines that are written together in other banks.
#define PITCH(rows) ((rows) / 4 + 1)
#define SHARE(rows) ((rows) * TILE_K / 4 / GROUP)

// The (row, k) of a work-item's nth quad in a tile. Neighbours take neighbouring addresses.
INLINE int2 place(Tensor t, uint rows, int n) {
  const uint i = get_local_id(0) + n * GROUP;
  if (t.layout == QUADS_OF_ROWS) return (int2)(i % (rows / 4) * 4, i / (rows / 4));
  return (int2)(i / 2 % rows, (i % 2 + i / (2 * rows) * 2) * 4);
}

// Rows past the end repeat the last ones; their results are never stored.
INLINE uint4 fetch_or_zero(Tensor t, int row, int k) {
  const int last = t.rows - (t.layout == QUADS_OF_ROWS ? 4 : 1);
  return k < t.columns ? fetch4(t, min(row, last), k) : (uint4)0;
}

INLINE void fetch_tile(Tensor t, int rows, int first_row, int first_k, uint4* bits) {
  UNROLL for (int n = 0; n < SHARE(rows); ++n) {
    const int2 at = place(t, rows, n);
    bits[n] = fetch_or_zero(t, first_row + at.x, first_k + at.y);
  }
}

INLINE void stage_tile(Tensor t, int rows, const uint4* bits, local Real4* tile) {
  UNROLL for (int n = 0; n < SHARE(rows); ++n) {
    const int2 at = place(t, rows, n);
    const float4 wide = decode4(t, bits[n]);
    const Real4 quad = NARROW(wide);
    local Real4* line = tile + at.y * PITCH(rows);
    if (t.layout == QUADS_OF_ROWS) {
      line[at.x >> 2] = quad;
    } else {
      ((local Real*)line)[at.x] = quad.x;
      ((local Real*)(line + PITCH(rows)))[at.x] = quad.y;
      ((local Real*)(line + 2 * PITCH(rows)))[at.x] = quad.z;
      ((local Real*)(line + 3 * PITCH(rows)))[at.x] = quad.w;
    }
  }
}

// Adds the outer product for one k. sums[r * QUADS_N + j] is quad j of the block's row r.
INLINE void accumulate(const local Real4* a_line, const Real4* b, Real4* sums) {
  UNROLL for (int i = 0; i < QUADS_M; ++i) {
    const Real4 a = a_line[i * ITEMS_M];
    UNROLL for (int j = 0; j < QUADS_N; ++j) {
      sums[(i * 4 + 0) * QUADS_N + j] += a.x * b[j];
      sums[(i * 4 + 1) * QUADS_N + j] += a.y * b[j];
      sums[(i * 4 + 2) * QUADS_N + j] += a.z * b[j];
      sums[(i * 4 + 3) * QUADS_N + j] += a.w * b[j];
    }
  }
}

#if STREAMED
INLINE void multiply(const local Real4* a_tile, Tensor b, int first_row, int first_k, Real4* sums) {
  UNROLL for (int k = 0; k < TILE_K; k += 4) {
    float4 lines[4][QUADS_N];
    UNROLL for (int j = 0; j < QUADS_N; ++j) {
      float4 w[4];
      UNROLL for (int r = 0; r < 4; ++r) {
        w[r] = decode4(b, fetch_or_zero(b, first_row + j * ITEMS_N * 4 + r, first_k + k));
      }
      lines[0][j] = (float4)(w[0].x, w[1].x, w[2].x, w[3].x);
      lines[1][j] = (float4)(w[0].y, w[1].y, w[2].y, w[3].y);
      lines[2][j] = (float4)(w[0].z, w[1].z, w[2].z, w[3].z);
      lines[3][j] = (float4)(w[0].w, w[1].w, w[2].w, w[3].w);
    }
    UNROLL for (int i = 0; i < 4; ++i) accumulate(a_tile + (k + i) * PITCH(TILE_M), lines[i], sums);
  }
}
#else
INLINE void multiply_staged(const local Real4* a_tile, const local Real4* b_tile, Real4* sums) {
  UNROLL for (int k = 0; k < TILE_K; ++k) {
    Real4 line[QUADS_N];
    UNROLL for (int j = 0; j < QUADS_N; ++j) line[j] = b_tile[k * PITCH(TILE_N) + j * ITEMS_N];
    accumulate(a_tile + k * PITCH(TILE_M), line, sums);
  }
}

INLINE void multiply(const local Real4* a_tile, const local Real4* b_tile, float4* sums) {
#if HALF
  Real4 step[BLOCK_M * QUADS_N];
  UNROLL for (int i = 0; i < BLOCK_M * QUADS_N; ++i) step[i] = (Real4)(Real)0;
  multiply_staged(a_tile, b_tile, step);
  UNROLL for (int i = 0; i < BLOCK_M * QUADS_N; ++i) sums[i] += WIDEN(step[i]);
#else
  multiply_staged(a_tile, b_tile, sums);
#endif
}
#endif

// Where quad n of the sums lies, from the block's first output.
INLINE int2 place_of_sums(int n) {
  const int r = n / QUADS_N;
  return (int2)(r / 4 * ITEMS_M * 4 + r % 4, n % QUADS_N * ITEMS_N * 4);
}

// One quad of outputs, straight from global memory.
INLINE float4 plain_product(Tensor a, Tensor b, int2 at) {
  if (a.layout == QUADS_OF_ROWS) a.layout = STRIDED;
  if (b.layout == QUADS_OF_ROWS) b.layout = STRIDED;
  float sums[4] = {0, 0, 0, 0};
  for (int k = 0; k < a.columns; k += 4) {
    const float4 x = decode4(a, fetch_or_zero(a, at.x, k));
    UNROLL for (int j = 0; j < 4; ++j) {
      sums[j] = add_dot(sums[j], x, decode4(b, fetch_or_zero(b, at.y + j, k)));
    }
  }
  return (float4)(sums[0], sums[1], sums[2], sums[3]);
}

// The factors are not INPUTs, whose loads a compiler may move past a barrier.
KERNEL matmul_tiled(TENSOR(a), TENSOR(b), TENSOR(bias), TENSOR(add), TENSOR(out), int activation) {
  const uint across = (out_view.shape[3] + TILE_N - 1) / TILE_N;
  const uint down = (out_view.shape[2] + TILE_M - 1) / TILE_M;
  const uint group = get_group_id(0);
  const int first_n = group % across * TILE_N;
  const int first_m = group / across % down * TILE_M;
  const uint batch = group / across / down;
  const Tensor a = nth_plane(OPEN(a), batch);
  const Tensor b = nth_plane(OPEN(b), batch);

  // Each 32 work-items cover 8 quads across and 4 down, and such patches go across first.
  const uint item = get_local_id(0);
  const int x = item % 8 + item / 32 % (ITEMS_N / 8) * 8;
  const int y = item / 8 % 4 + item / 32 / (ITEMS_N / 8) * 4;

  float4 sums[BLOCK_M * QUADS_N];
  UNROLL for (int i = 0; i < BLOCK_M * QUADS_N; ++i) sums[i] = 0;

  local Real4 a_tiles[BUFFERS][TILE_K * PITCH(TILE_M)];
  uint4 a_bits[SHARE(TILE_M)];
  fetch_tile(a, TILE_M, first_m, 0, a_bits);
#if !STREAMED
  local Real4 b_tiles[BUFFERS][TILE_K * PITCH(TILE_N)];
  uint4 b_bits[SHARE(TILE_N)];
  fetch_tile(b, TILE_N, first_n, 0, b_bits);
#endif

  for (int k = 0; k < a.columns; k += TILE_K) {
    const int buffer = (uint)k / TILE_K % BUFFERS;
    stage_tile(a, TILE_M, a_bits, a_tiles[buffer]);
    // Fetches come before the barrier, or the compiler delays them to save registers.
    fetch_tile(a, TILE_M, first_m, k + TILE_K, a_bits);
#if STREAMED
    BARRIER();
    multiply(a_tiles[buffer] + y, b, first_n + x * 4, k, sums);
#else
    stage_tile(b, TILE_N, b_bits, b_tiles[buffer]);
    fetch_tile(b, TILE_N, first_n, k + TILE_K, b_bits);
    BARRIER();
    multiply(a_tiles[buffer] + y, b_tiles[buffer] + x, sums);
#endif
#if BUFFERS == 1
    BARRIER();
#endif
  }

  const Tensor bias = nth_plane(OPEN(bias), batch);
  const Tensor add = nth_plane(OPEN(add), batch);
  const Tensor out = nth_plane(OPEN(out), batch);
  const int2 corner = (int2)(first_m + y * 4, first_n + x * 4);
  uint overflowed = 0;
  UNROLL for (int n = 0; n < BLOCK_M * QUADS_N; ++n) {
    const int2 at = corner + place_of_sums(n);
    if (HALF && !all(fabs(sums[n]) < INFINITY)) {
      overflowed |= 1u << n;
    } else {
      finish4(bias, activation, add, out, at.x, at.y, sums[n]);
    }
  }
#if HALF
  for (int n = 0; overflowed >> n != 0; ++n) {
    const int2 at = corner + place_of_sums(n);
    if (overflowed >> n & 1)
      finish4(bias, activation, add, out, at.x, at.y, plain_product(a, b, at));
  }
#endif
}
