// What every kernel shares: tensors, read and written four columns (a quad) at a time.
//
// The host defines GROUP, the number of work-items in a group, and for each tensor `x` the macro
// x_KIND, its type and layout. For a large operation these are constants, and the branches on them
// below fold away. Small operations share one program that reads them from the kernel's arguments.
// A buffer holds at most 2 GiB, so every index fits an int.

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#if UNROLL_LOOPS
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("nounroll")
#endif

// These three mirror view.h.
enum Type { ABSENT, F32, F16, INT8, INT4 };
enum Layout { STRIDED, QUADS, QUADS_OF_ROWS, PANELS, GROUPED_PANELS };
typedef struct {
  int type, layout, offset;
  int shape[4], strides[4];
  int chunks, scales, groups, group_shift;
  uint two_to_23;
} View;

typedef struct {
  global uchar* data;
  int type, layout, offset;
  int rows, columns, row_stride, column_stride;
  int outer, inner, outer_stride, inner_stride;
  int chunks, scales, groups, group_shift;
  uint two_to_23;
} Tensor;

// A tensor as a kernel's parameter. An INPUT overlaps nothing that the kernel writes.
#define TENSOR(x) global uchar *x##_data, const View x##_view
#define INPUT(x) const global uchar *restrict x##_data, const View x##_view
#define OPEN(x) open_view((global uchar*)x##_data, x##_view, x##_KIND)

INLINE Tensor open_view(global uchar* data, View v, int type, int layout) {
  const Tensor t = {data,         type,         layout,       v.offset,      v.shape[2], v.shape[3],
                    v.strides[2], v.strides[3], v.shape[0],   v.shape[1],    v.strides[0],
                    v.strides[1], v.chunks,     v.scales,     v.groups,      v.group_shift,
                    v.two_to_23};
  return t;
}

INLINE Tensor plane(Tensor t, int outer, int inner) {
  t.offset += outer * t.outer_stride + inner * t.inner_stride;
  return t;
}

// Planes counted through both outer axes.
INLINE Tensor nth_plane(Tensor t, uint n) { return plane(t, n / t.inner, n % t.inner); }

INLINE float4 from_halves(uint2 bits) { return vload_half4(0, (const half*)&bits); }

INLINE uint2 to_halves(float4 values) {
  uint2 bits;
  vstore_half4_rte(values, 0, (half*)&bits);
  return bits;
}

INLINE int index_of(Tensor t, int row, int column) {
  return t.offset + row * t.row_stride + column * (t.layout == QUADS ? 1 : t.column_stride);
}

INLINE float load_at(Tensor t, int index) {
  return t.type == F16 ? vload_half(index, (const global half*)t.data)
                       : ((const global float*)t.data)[index];
}

INLINE void store_at(Tensor t, int index, float value) {
  if (t.type == F16) {
    vstore_half_rte(value, index, (global half*)t.data);
  } else {
    ((global float*)t.data)[index] = value;
  }
}

// An element of a dense i32 tensor.
INLINE int word(Tensor t, int index) { return ((const global int*)t.data)[t.offset + index]; }

// Panels, as gpu/panels.h lays them out.
INLINE int chunk_shift(Tensor t) { return t.type + 1; }  // log2 of the columns in 16 bytes

INLINE int chunk_index(Tensor t, int row, int chunk) {
  return ((row >> 5) * t.chunks + chunk) * 32 + (row & 31);
}

// Where a quad lies in an f32 or f16 tensor that is not STRIDED.
INLINE int quad_start(Tensor t, int row, int column) {
  if (t.layout < PANELS) return index_of(t, row, column);
  const int shift = chunk_shift(t);
  return (chunk_index(t, row, column >> shift) << shift) + (column & ((1 << shift) - 1));
}

INLINE uint2 fetch_scale(Tensor t, int row, int column) {
  const global uint* scales = (const global uint*)t.data + t.scales;
  if (t.layout == PANELS) return ((const global uint2*)scales)[row];
  return (uint2)(scales[((row >> 5) * t.groups + (column >> t.group_shift)) * 32 + (row & 31)], 0);
}

// Fetching and decoding are apart, so that a kernel can compute while its loads are in flight.
// In QUADS_OF_ROWS a quad is four rows of one column. Columns past the last one read as zeros,
// except in quantised panels, where they are merely finite.
INLINE uint4 fetch4(Tensor t, int row, int column) {
  if (t.layout == STRIDED) {
    const int index = index_of(t, row, column);
    const int left = t.columns - column;
    return as_uint4((float4)(load_at(t, index), left > 1 ? load_at(t, index + t.column_stride) : 0,
                             left > 2 ? load_at(t, index + 2 * t.column_stride) : 0,
                             left > 3 ? load_at(t, index + 3 * t.column_stride) : 0));
  }
  if (t.type >= INT8) {
    const int chunk = chunk_index(t, row, column >> chunk_shift(t));
    const uint q = t.type == INT8 ? ((const global uint*)t.data)[chunk * 4 + (column >> 2 & 3)]
                                  : ((const global ushort*)t.data)[chunk * 8 + (column >> 2 & 7)];
    return (uint4)(q, 0, fetch_scale(t, row, column));
  }
  const int start = quad_start(t, row, column);
  if (t.type == F32) return *(const global uint4*)((const global float*)t.data + start);
  return (uint4)(*(const global uint2*)((const global ushort*)t.data + start), 0, 0);
}

// Bits set in the mantissa of 2^23 are that integer plus 2^23, which is cheaper than a conversion.
// The constant comes from the host, because as a literal it would take a second instruction.
INLINE float4 quantised_values(Tensor t, uint q) {
  if (t.type == INT8) {
    const uint4 bytes = (uint4)(q, q, q >> 16, q >> 16) & (uint4)(0xff, 0xff00, 0xff, 0xff00);
    return as_float4(bytes | t.two_to_23) * (float4)(1, 0x1p-8f, 1, 0x1p-8f) -
           ((float4)(0x1p23f, 0x1p15f, 0x1p23f, 0x1p15f) + 128);
  }
  const uint4 nibbles = (uint4)q & (uint4)(0xf, 0xf0, 0xf00, 0xf000);
  return as_float4(nibbles | t.two_to_23) * (float4)(1, 0x1p-4f, 0x1p-8f, 0x1p-12f) -
         (float4)(0x1p23f, 0x1p19f, 0x1p15f, 0x1p11f);
}

INLINE float2 decode_scale(Tensor t, uint2 bits) {
  return t.layout == PANELS ? as_float2(bits) : from_halves(bits).xy;
}

INLINE float4 decode4(Tensor t, uint4 bits) {
  if (t.layout == STRIDED || t.type == F32) return as_float4(bits);
  if (t.type == F16) return from_halves(bits.xy);
  const float2 scale = decode_scale(t, bits.zw);
  return quantised_values(t, bits.x) * scale.x + scale.y;
}

INLINE float4 load4(Tensor t, int row, int column) { return decode4(t, fetch4(t, row, column)); }

// For tensors whose rows start at multiples of 8.
INLINE float8 load8(Tensor t, int row, int column) {
  const int start = t.offset + row * t.row_stride + column;
  if (t.type == F32) return *(const global float8*)((const global float*)t.data + start);
  const uint4 bits = *(const global uint4*)((const global ushort*)t.data + start);
  return (float8)(from_halves(bits.xy), from_halves(bits.zw));
}

INLINE void store4(Tensor t, int row, int column, float4 values) {
  if (t.layout == STRIDED) {
    const int index = index_of(t, row, column);
    const int left = t.columns - column;
    store_at(t, index, values.x);
    if (left > 1) store_at(t, index + t.column_stride, values.y);
    if (left > 2) store_at(t, index + 2 * t.column_stride, values.z);
    if (left > 3) store_at(t, index + 3 * t.column_stride, values.w);
  } else if (t.type == F32) {
    *(global float4*)((global float*)t.data + quad_start(t, row, column)) = values;
  } else {
    *(global uint2*)((global ushort*)t.data + quad_start(t, row, column)) = to_halves(values);
  }
}

INLINE uint component(uint4 v, int n) { return n == 0 ? v.x : n == 1 ? v.y : n == 2 ? v.z : v.w; }
INLINE float largest4(float4 v) { return fmax(fmax(v.x, v.y), fmax(v.z, v.w)); }
INLINE float sum4(float4 v) { return (v.x + v.y) + (v.z + v.w); }
INLINE float add_dot(float sum, float4 a, float4 b) {
  sum += a.x * b.x;
  sum += a.y * b.y;
  sum += a.z * b.z;
  return sum + a.w * b.w;
}

// x times the normal distribution function, whose tail is from Abramowitz and Stegun 7.1.26 and
// within 1e-7.
INLINE float4 gelu4(float4 x) {
  const float4 t = 1 / (1 + (0.3275911f * M_SQRT1_2_F) * fabs(x));
  const float4 upper = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
  const float4 series = 0.254829592f + t * (-0.284496736f + t * upper);
  const float4 tail = 0.5f * t * series * exp2(x * x * (-0.5f * M_LOG2E_F));
  return x * select(tail, 1 - tail, x > 0);
}

// `activation` is the number of one in harken/kernels/activation.h.
INLINE float4 activate4(int activation, float4 x) {
  if (activation < 2) return activation == 1 ? gelu4(x) : x;
  if (activation == 2) return select(x, (float4)(0), x < 0);
  return (activation == 3 ? x : (float4)(1)) / (1 + exp(fmin(-x, 80)));
}

// What follows a product: out = activation(sum + bias) + add.
INLINE void finish4(Tensor bias, int activation, Tensor add, Tensor out, int row, int column,
                    float4 sum) {
  if (row >= out.rows || column >= out.columns) return;
  if (bias.type != ABSENT) sum += load4(bias, row, column);
  sum = activate4(activation, sum);
  if (add.type != ABSENT) sum += load4(add, row, column);
  store4(out, row, column, sum);
}
