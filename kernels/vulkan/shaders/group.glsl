// What group kernels have besides the rest of portable.glsl. It suits any subgroup size.
#include "gpu/group.inc"

layout(constant_id = 9) const int ITEMS = 1;
layout(constant_id = 10) const int SHARED_FLOATS = 1;
shared float shared_floats[SHARED_FLOATS];

struct Group {
  int index, thread, threads;
};

#define LANES 4
#define UNROLL [[unroll]]
#define SHARED(i) shared_floats[i]
#define BARRIER() barrier()
#define word_at(t, i) index_at(t, i)
#define set_word(t, i, word) set_##t(t + uint(i), word)
#define nth_word(words, n) words[n]
#define float_of intBitsToFloat
#define floats_of intBitsToFloat
#define bits_of floatBitsToInt
#define words_of floatBitsToInt
#define int_of int
#define fmax max
#define rsqrt inversesqrt

// Eight threads each combine an eighth of the values, and then every thread combines those.
#define REDUCTION(name, Type, combine)                                                  \
  shared Type name##_values[THREADS];                                                   \
  shared Type name##_eighths[8];                                                        \
  Type name(Group group, Type value) {                                                  \
    name##_values[THREAD] = value;                                                      \
    barrier();                                                                          \
    if (THREAD < 8) {                                                                   \
      for (uint i = 8; i < THREADS; i += 8)                                         \
        value = combine(value, name##_values[THREAD + i]);                              \
      name##_eighths[THREAD] = value;                                                   \
    }                                                                                   \
    barrier();                                                                          \
    value = name##_eighths[0];                                                          \
    UNROLLED(i, 7) value = combine(value, name##_eighths[i + 1]);                       \
    return value;                                                                       \
  }

#include "gpu/pick.inc"

layout(push_constant) uniform Parameters {
  uint first_group;
  PARAMETERS(FIELD)
};

void NAME(Group group PARAMETERS(DECLARE));

void main() { NAME(Group(int(GROUP), int(THREAD), int(THREADS)) PARAMETERS(PASS)); }
