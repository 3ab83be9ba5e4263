// Portable kernels as GLSL. The build defines NAME and PARAMETERS, and includes the kernel after
// this file. A thread takes a packet that makes 16 bytes of output: an octet of halves, or a quad
// of floats.
#include "tensor.glsl"
#ifdef HAS_Table
#include "panels.glsl"
#endif

layout(constant_id = 7) const uint QUADS = 1;
// Bit 4 * slot + axis is set where that pattern is shorter than the extent, and starts over.
layout(constant_id = 8) const uint WRAPS = 0;

#define Index int
#define Input View
#define Output View
#define InOut View
#define Indices uint
#define Words uint
#define Results uint
#define Activation uint
#define Table Matrix
struct Pattern {
  View view;
  uint shape[4];
};
struct Place {
  Index outer, inner, row, column, count;
};
struct Packet {
  float lane[8];
};

#define PORTABLE
#define FOR_LANES(i, at) UNROLLED(i, 4 * QUADS)
// Each tensor has accessors of its own, since GLSL cannot pass a buffer to a function.
#define present(t) t##_present
#define index_at(t, i) index_of_##t(t + uint(i))
#define load(t, at) load_##t(t, at)
#define load_repeated(t, at) repeat_##t(t, at)
#define load_row(t, row, at) \
  packet_of(widen_weights(fetch_weights(t, row, at.column, at.count, false)))
#define store(t, at, packet) store_##t(t, at, packet)

Packet packet_of(Octet v) {
  return Packet(float[](v[0].x, v[0].y, v[0].z, v[0].w, v[1].x, v[1].y, v[1].z, v[1].w));
}
vec4 quad_of(Packet p, uint i) {
  return vec4(p.lane[4 * i], p.lane[4 * i + 1], p.lane[4 * i + 2], p.lane[4 * i + 3]);
}
uint place(View t, Place at) { return place(t, uvec4(at.outer, at.inner, at.row, at.column)); }

Packet zeros(Place at) { return packet_of(Octet(0)); }
Packet activate(Activation activation, Packet p, Place at) {
  return packet_of(Octet(activate(activation, quad_of(p, 0)), activate(activation, quad_of(p, 1))));
}

float rounded_product(float a, float b) {
  precise float product = a * b;
  return product;
}

// Binding 1 is a Table's, so the other tensors start at 2.
#define LOADABLE(name)                                                                     \
  Packet load_##name(View view, Place at) {                                                \
    const uint start = place(view, at), step = view.strides[3];                            \
    if (QUADS == 2) return packet_of(read8_##name(start, step, at.count));                  \
    return packet_of(Octet(read4_##name(start, step, at.count), vec4(0)));                  \
  }

#define BIND_Input(name, slot) INPUT(name, (slot + 2)) LOADABLE(name)
#define BIND_Output(name, slot)                                                            \
  OUTPUT(name, (slot + 2))                                                                 \
  void store_##name(View view, Place at, Packet p) {                                       \
    const uint start = place(view, at), step = view.strides[3];                            \
    if (QUADS == 2) write8_##name(start, step, at.count, Octet(quad_of(p, 0), quad_of(p, 1))); \
    else write4_##name(start, step, at.count, quad_of(p, 0));                               \
  }
#define BIND_InOut(name, slot) BIND_Output(name, slot) LOADABLE(name)
#define BIND_Pattern(name, slot)                                                           \
  BIND_Input(name, slot)                                                                   \
  Packet repeat_##name(Pattern pattern, Place at) {                                        \
    uvec4 v = uvec4(at.outer, at.inner, at.row, at.column);                                \
    UNROLLED(axis, 4) if ((WRAPS >> (4 * slot + axis) & 1) != 0) v[axis] %= pattern.shape[axis]; \
    if ((WRAPS >> (4 * slot + 3) & 1) == 0 || name##_aligned)                              \
      return load_##name(pattern.view, Place(int(v.x), int(v.y), int(v.z), int(v.w), at.count)); \
    Packet packet = zeros(at);                                                             \
    FOR_LANES(i, at) {                                                                     \
      packet.lane[i] = read1_##name(place(pattern.view, v));                               \
      v.w = v.w + 1 == pattern.shape[3] ? 0 : v.w + 1;                                     \
    }                                                                                      \
    return packet;                                                                         \
  }
#define BIND_Indices(name, slot) \
  INDICES(name, (slot + 2))      \
  Index index_of_##name(uint at) { return name[at]; }
#define BIND_Words(name, slot) BIND_Indices(name, slot)
#define BIND_Results(name, slot)                                \
  layout(binding = (slot + 2)) buffer name##_1 { int name[]; }; \
  Index index_of_##name(uint at) { return name[at]; }           \
  void set_##name(uint at, int word) { name[at] = word; }
#define BIND_Table(name, slot)
#define BIND_Index(name, slot)
#define BIND_int(name, slot)
#define BIND_float(name, slot)
#define BIND_Activation(name, slot)

#define BIND(type, name, slot) BIND_##type(name, slot)
#define FIELD(type, name, slot) type name##_argument;
#define DECLARE(type, name, slot) , type name
#define PASS(type, name, slot) , name##_argument

PARAMETERS(BIND)

#ifdef IN_gpu
#include "group.glsl"
#else
layout(constant_id = 9) const bool BATCHED = false;  // Whether the two outer axes are in use.

layout(push_constant) uniform Parameters {
  uint first_group;
  uint packets, planes, rows, columns;
  uint turns, period;  // As gpu/interleave.h has them.
  PARAMETERS(FIELD)
};

void NAME(Place at PARAMETERS(DECLARE));

void main() {
  uint group = GROUP;
  if (turns > 1) group = (group / 16 % turns * period + group / 16 / turns) * 16 + group % 16;
  const uint index = group * THREADS + THREAD;
  if (index >= packets) return;
  const uint across = divide_up(columns, 4 * QUADS);
  const uint row = index / across, column = index % across * 4 * QUADS;
  const ivec3 v =
      BATCHED ? ivec3(row / rows / planes, row / rows % planes, row % rows) : ivec3(0, 0, row);
  NAME(Place(v.x, v.y, v.z, int(column), remaining(columns, column)) PARAMETERS(PASS));
}
#endif
