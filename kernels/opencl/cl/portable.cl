// Portable kernels as OpenCL C. The host appends the kernel's own text, and defines its NAME, its
// PARAMETERS and the ARGUMENTS for them. A work-item takes a packet of four columns.

typedef int Index, Activation;
typedef Tensor Input, Output, InOut, Pattern, Indices, Table;
typedef struct {
  Index outer, inner, row, column, count;
  uint zero;  // It comes from the host, so that no compiler knows its value.
} Place;
typedef struct {
  float lane[4];
} Packet;

#define PORTABLE INLINE
#define FOR_LANES(i, at) _Pragma("unroll") for (int i = 0; i < 4; ++i)
#define present(t) (t.type != ABSENT)
#define index_at word
// What has passed through an integer cannot be fused with a sum.
#define rounded_product(a, b) as_float(as_uint((a) * (b)) | at.zero)

INLINE Packet packet_of(float4 v) {
  const Packet packet = {{v.x, v.y, v.z, v.w}};
  return packet;
}
INLINE float4 quad_of(Packet p) { return (float4)(p.lane[0], p.lane[1], p.lane[2], p.lane[3]); }

INLINE Packet zeros(Place at) { return packet_of((float4)(0)); }
INLINE Packet activate(Activation activation, Packet packet, Place at) {
  return packet_of(activate4(activation, quad_of(packet)));
}
INLINE Packet load_row(Table t, Index row, Place at) { return packet_of(load4(t, row, at.column)); }
INLINE Packet load(Input t, Place at) {
  return at.count > 0 ? load_row(plane(t, at.outer, at.inner), at.row, at) : zeros(at);
}
INLINE void store(Output t, Place at, Packet packet) {
  if (at.count > 0) store4(plane(t, at.outer, at.inner), at.row, at.column, quad_of(packet));
}

INLINE int wrap(uint index, uint size) {
  return size == 1 ? 0 : index < size ? index : index % size;
}

INLINE Packet load_repeated(Pattern t, Place at) {
  t = plane(t, wrap(at.outer, t.outer), wrap(at.inner, t.inner));
  const int row = wrap(at.row, t.rows);
  int column = wrap(at.column, t.columns);
  if (t.layout == QUADS) return packet_of(load4(t, row, column));
  if (t.columns == 1) return packet_of((float4)(load_at(t, index_of(t, row, 0))));
  Packet packet;
  FOR_LANES(i, at) {
    packet.lane[i] = load_at(t, index_of(t, row, column));
    column = column + 1 == t.columns ? 0 : column + 1;
  }
  return packet;
}

#ifdef ITEMS
// What group kernels have besides.
typedef global int *Words, *Results;
typedef struct {
  int index, thread, threads;
  local float* floats;
  local float4* exchange;
} Group;
typedef float4 vec4;
typedef int4 ivec4;
typedef int2 ivec2;

// Oclgrind cannot run packets that a rolled loop leaves in memory, and these loops are short.
#undef UNROLL
#define UNROLL _Pragma("unroll")
#define vec4(x, y, z, w) (float4)(x, y, z, w)
#define ivec4(x, y, z, w) (int4)(x, y, z, w)
#define ivec2(x, y) (int2)(x, y)
#define LANES 4
#define MINUS_INFINITY (-INFINITY)
#define SHARED(i) group.floats[i]
#define WORDS(x) ((global int*)x##_data + x##_view.offset)
#define word_at(t, i) t[i]
#define set_word(t, i, word) t[i] = (word)
#define nth_word(words, n) component(as_uint4(words), n)
#define float_of as_float
#define floats_of as_float4
#define int_of convert_int
#define bits_of as_int
#define words_of as_int4

// Eight work-items each combine an eighth of the values, and then every one combines those.
#define REDUCTION(name, Type, combine)                                                     \
  INLINE Type name(Group group, Type value) {                                              \
    local Type *values = (local Type*)group.exchange;                                      \
    local Type *shares = (local Type*)(group.exchange + GROUP);                            \
    values[group.thread] = value;                                                          \
    BARRIER();                                                                             \
    if (group.thread < 8) {                                                                \
      UNROLL for (int i = 8; i < GROUP; i += 8)                                            \
        value = combine(value, values[group.thread + i]);                                  \
      shares[group.thread] = value;                                                        \
    }                                                                                      \
    BARRIER();                                                                             \
    value = shares[0];                                                                     \
    UNROLL for (int i = 1; i < 8; ++i) value = combine(value, shares[i]);                  \
    return value;                                                                          \
  }

PORTABLE void NAME(Group group PARAMETERS);
#else
PORTABLE void NAME(Place at PARAMETERS);
#endif

// gpu/interleave.h explains `turns` and `period`.
KERNEL portable(MORE_PARAMETERS uint packets, uint planes, uint rows, uint per_row, uint turns,
                uint period, uint zero) {
#ifdef ITEMS
  local float floats[SHARED_FLOATS] __attribute__((aligned(16)));
  local float4 exchange[GROUP + 8];
  const Group group = {get_group_id(0), get_local_id(0), GROUP, floats, exchange};
  NAME(group ARGUMENTS);
#else
  uint group = get_group_id(0);
  if (turns > 1) group = (group / 16 % turns * period + group / 16 / turns) * 16 + group % 16;
  const uint index = group * GROUP + (uint)get_local_id(0);
  if (index >= packets) return;
  const uint row = index / per_row;
  Place at = {0, 0, row, (index - row * per_row) * 4, 4, zero};
  if (row >= rows) {
    at.outer = row / rows / planes;
    at.inner = row / rows % planes;
    at.row = row % rows;
  }
  NAME(at ARGUMENTS);
#endif
}
