// What every kernel starts with: typed access to its bindings.
//
// Memory is read as 32-bit words, so f16 tensors need no optional feature. Kernels move eight
// neighbouring elements (an octet) or four (a quad) at a time. A tensor is "aligned" when each of
// its octets starts on a 16-byte boundary and is whole; other tensors go element by element.
#extension GL_EXT_control_flow_attributes : require

// Bit n of each mask describes binding n. Launch in launch.h fills them in.
layout(constant_id = 0) const uint HALF_MASK = 0;
layout(constant_id = 1) const uint ALIGNED_MASK = 0;
layout(constant_id = 2) const uint PRESENT_MASK = 0;
layout(constant_id = 3) const uint THREADS = 128;
layout(local_size_x_id = 4) in;  // Equal to THREADS, which alone may size arrays.

#define UNROLLED(i, count) [[unroll]] for (uint i = 0; i < (count); ++i)
#define THREAD gl_LocalInvocationID.x
// A launch is cut into dispatches, and `first_group` opens every block of parameters.
#define GROUP (first_group + gl_WorkGroupID.x)
#define MINUS_INFINITY uintBitsToFloat(0xff800000u)

const float LOWEST = -1e30;  // Starts a running maximum; differences from it stay finite.

#define Octet mat2x4

// An octet as it was loaded. Keeping it in this form lets arithmetic overlap the load.
struct Raw {
  uvec4 low;
  uvec4 high;
};

struct View {
  uint offset;
  uint strides[4];
};

struct Matrix {
  uint offset;
  uint row;
  uint column;
};

uint place(View view, uvec4 at) {
  return view.offset + at[0] * view.strides[0] + at[1] * view.strides[1] +
         at[2] * view.strides[2] + at[3] * view.strides[3];
}

uint divide_up(uint a, uint b) { return (a + b - 1) / b; }
int remaining(uint size, uint from) { return int(size - from); }
float sum_of(vec4 v) { return (v.x + v.y) + (v.z + v.w); }
float largest_of(vec4 v) { return max(max(v.x, v.y), max(v.z, v.w)); }

vec4 unpack_quad(uvec2 bits) { return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y)); }

Octet widen(Raw raw, bool halves) {
  if (halves) return Octet(unpack_quad(raw.low.xy), unpack_quad(raw.low.zw));
  return Octet(uintBitsToFloat(raw.low), uintBitsToFloat(raw.high));
}

#ifdef NATIVE_HALVES
uvec2 pack_quad(vec4 v) {
  return uvec2(packFloat2x16(f16vec2(v.xy)), packFloat2x16(f16vec2(v.zw)));
}
#else
// Some drivers truncate in packHalf2x16, so values are first rounded to the nearest half.
uvec2 pack_quad(vec4 v) {
  const uvec4 bits = floatBitsToUint(v);
  const vec4 normal = uintBitsToFloat((bits + 0xfffu + ((bits >> 13) & 1u)) & 0xffffe000u);
  precise vec4 subnormal = (v + 0.75) - 0.75;
  const vec4 rounded = mix(subnormal, normal, greaterThanEqual(abs(v), vec4(1.0 / 16384.0)));
  return uvec2(packHalf2x16(rounded.xy), packHalf2x16(rounded.zw));
}
#endif

uvec4 pack_octet(Octet v) { return uvec4(pack_quad(v[0]), pack_quad(v[1])); }

// x times the normal distribution function. The logarithm of its tail is a polynomial that falls
// without end, fitted so that the result is within 6e-7.
vec4 gelu(vec4 x) {
  const vec4 t = abs(x);
  const vec4 slope =
      -1.15100058 + t * (-0.459595712 + t * (-0.0521468026 + t * (0.00719880549 - t * 0.000488117256)));
  return 0.5 * x + t * (0.5 - exp2(t * slope - 1.0));
}

// `activation` is the number of one in harken/kernels/activation.h.
vec4 activate(uint activation, vec4 x) {
  if (activation < 2) return activation == 1 ? gelu(x) : x;
  if (activation == 2) return mix(x, vec4(0), lessThan(x, vec4(0)));
  // The exponent is capped, because not every GPU divides by infinity.
  return (activation == 3 ? x : vec4(1)) / (1.0 + exp(min(-x, 80.0)));
}

// The accessors take an element's index, the step to the next one, and how many are left in the
// row. Those past the end read as zero and are not written.
#define READABLE(name, slot, access)                                                      \
  layout(binding = slot) access buffer name##_1 { uint name##_words[]; };                 \
  layout(binding = slot) access buffer name##_2 { uvec2 name##_pairs[]; };                \
  layout(binding = slot) access buffer name##_4 { uvec4 name##_blocks[]; };               \
  const bool name##_half = (HALF_MASK >> slot & 1) != 0;                                  \
  const bool name##_aligned = (ALIGNED_MASK >> slot & 1) != 0;                            \
  const bool name##_present = (PRESENT_MASK >> slot & 1) != 0;                            \
  const bool name##_raw_halves = name##_half && name##_aligned;                           \
  float read1_##name(uint at) {                                                           \
    if (!name##_half) return uintBitsToFloat(name##_words[at]);                           \
    return unpackHalf2x16(name##_words[at / 2] >> (at % 2 * 16)).x;                       \
  }                                                                                       \
  vec4 read4_##name(uint at, uint step, int left) {                                       \
    vec4 v = vec4(0);                                                                     \
    if (!name##_aligned) {                                                                \
      UNROLLED(i, 4) if (int(i) < left) v[i] = read1_##name(at + i * step);               \
    } else if (left > 0) {                                                                \
      if (name##_half) v = unpack_quad(name##_pairs[at / 4]);                             \
      else v = uintBitsToFloat(name##_blocks[at / 4]);                                    \
    }                                                                                     \
    return v;                                                                             \
  }                                                                                       \
  Raw fetch_##name(uint at, uint step, int left) {                                        \
    Raw raw = Raw(uvec4(0), uvec4(0));                                                    \
    if (!name##_aligned) {                                                                \
      raw.low = floatBitsToUint(read4_##name(at, step, left));                            \
      raw.high = floatBitsToUint(read4_##name(at + 4 * step, step, left - 4));            \
    } else if (left > 0) {                                                                \
      if (name##_half) raw.low = name##_blocks[at / 8];                                   \
      else raw = Raw(name##_blocks[at / 4], name##_blocks[at / 4 + 1]);                   \
    }                                                                                     \
    return raw;                                                                           \
  }                                                                                       \
  Octet widen_##name(Raw raw) { return widen(raw, name##_raw_halves); }                   \
  uvec4 narrow_##name(Raw raw) {                                                          \
    if (name##_raw_halves) return raw.low;                                                \
    return pack_octet(widen(raw, false));                                                 \
  }                                                                                       \
  Octet read8_##name(uint at, uint step, int left) {                                      \
    return widen_##name(fetch_##name(at, step, left));                                    \
  }

#define INPUT(name, slot) READABLE(name, slot, readonly)

// A lone half shares its word with a neighbour that another thread may be writing.
#define OUTPUT(name, slot)                                                                \
  READABLE(name, slot, )                                                                  \
  void write1_##name(uint at, float v) {                                                  \
    if (name##_half) {                                                                    \
      const uint shift = at % 2 * 16;                                                     \
      atomicAnd(name##_words[at / 2], 0xffff0000u >> shift);                              \
      atomicOr(name##_words[at / 2], (pack_quad(vec4(v)).x & 0xffffu) << shift);          \
    } else {                                                                              \
      name##_words[at] = floatBitsToUint(v);                                              \
    }                                                                                     \
  }                                                                                       \
  void write4_##name(uint at, uint step, int left, vec4 v) {                              \
    if (!name##_aligned && (step != 1 || at % 4 != 0 || left < 4)) {                      \
      for (int i = 0; i < min(left, 4); ++i) write1_##name(at + i * step, v[i]);          \
    } else if (left > 0) {                                                                \
      if (name##_half) name##_pairs[at / 4] = pack_quad(v);                               \
      else name##_blocks[at / 4] = floatBitsToUint(v);                                    \
    }                                                                                     \
  }                                                                                       \
  void write8_##name(uint at, uint step, int left, Octet v) {                             \
    if (name##_raw_halves) {                                                              \
      if (left > 0) name##_blocks[at / 8] = pack_octet(v);                                \
    } else {                                                                              \
      write4_##name(at, step, left, v[0]);                                                \
      write4_##name(at + 4 * step, step, left - 4, v[1]);                                 \
    }                                                                                     \
  }

#define INDICES(name, slot)                                        \
  layout(binding = slot) readonly buffer name##_1 { int name[]; }; \
  const bool name##_present = (PRESENT_MASK >> slot & 1) != 0;
