// One pass over x, by OPERATION:
//   copy        x = first, where x may be f32 or f16 panels
//   add_repeat  x = gelu((x + (first repeated + second)) * scale)
//   fma_repeat  x = x * first repeated + second repeated
//
// A work-item takes ITEMS quads, `step` apart, and fetches them all before it stores any. With
// SAME_PATTERN they meet the same values of the patterns, so it loads those once.

enum Operation { COPY, ADD_REPEAT, FMA_REPEAT };

INLINE int wrap(uint index, uint size) {
  return size == 1 ? 0 : index < size ? index : index % size;
}

INLINE float4 load_repeated(Tensor pattern, int4 at) {
  pattern = plane(pattern, wrap(at.x, pattern.outer), wrap(at.y, pattern.inner));
  const int row = wrap(at.z, pattern.rows);
  int column = wrap(at.w, pattern.columns);
  if (pattern.layout == QUADS) return load4(pattern, row, column);
  if (pattern.columns == 1) return load_at(pattern, index_of(pattern, row, 0));
  float values[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    values[i] = load_at(pattern, index_of(pattern, row, column));
    column = column + 1 == pattern.columns ? 0 : column + 1;
  }
  return (float4)(values[0], values[1], values[2], values[3]);
}

INLINE uint4 fetch_at(Tensor t, int4 at) { return fetch4(plane(t, at.x, at.y), at.z, at.w); }

// `zero` passes through a product's bits, so that no compiler can fuse it with the sum.
// core/interleave.h explains `turns` and `period`.
KERNEL elementwise(TENSOR(x), TENSOR(first), TENSOR(second), uint step, uint turns, uint period,
                   float scale, int gelu, uint zero) {
  const Tensor x = OPEN(x);
  const Tensor first = OPEN(first);
  const Tensor second = OPEN(second);
  const Tensor source = OPERATION == COPY ? first : x;
  const bool has_residual = OPERATION == ADD_REPEAT && second.type != ABSENT;
  uint group = get_group_id(0);
  if (turns > 1) group = (group / 16 % turns * period + group / 16 / turns) * 16 + group % 16;
  const uint item = group * GROUP + (uint)get_local_id(0);
  const uint start = item + item / step * step * (ITEMS - 1);
  const uint quads = quads_in(x);
  if (start >= quads) return;

  int4 at[ITEMS];
  uint4 bits[ITEMS];
  uint4 residual_bits[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    // Past the end, a work-item computes its first quad again.
    at[i] = locate(x, start + i * step < quads ? start + i * step : start);
    bits[i] = fetch_at(source, at[i]);
    if (has_residual) residual_bits[i] = fetch_at(second, at[i]);
  }
  float4 values[ITEMS];
  float4 first_pattern = 0;
  float4 second_pattern = 0;
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    if (OPERATION != COPY && (i == 0 || !SAME_PATTERN)) {
      first_pattern = load_repeated(first, at[i]);
      if (OPERATION == FMA_REPEAT) second_pattern = load_repeated(second, at[i]);
    }
    values[i] = decode4(source, bits[i]);
    if (OPERATION == ADD_REPEAT) {
      float4 addend = first_pattern;
      if (has_residual) addend += decode4(second, residual_bits[i]);
      values[i] = (values[i] + addend) * scale;
    } else if (OPERATION == FMA_REPEAT) {
      const float4 product = values[i] * first_pattern;
      values[i] = as_float4(as_uint4(product) | zero) + second_pattern;
    }
  }
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    if (OPERATION == ADD_REPEAT && gelu) values[i] = gelu4(values[i]);
    store4(plane(x, at[i].x, at[i].y), at[i].z, at[i].w, values[i]);
  }
}
