// Reductions over a work-group through shared memory, for any subgroup size.
//
// REDUCTION(name, Type, combine) defines `Type name(Type)`, which every thread must call and which
// gives each of them the result. THREADS is a multiple of 8.
#define REDUCTION(name, Type, combine)                                             \
  shared Type name##_values[THREADS];                                              \
  shared Type name##_eighths[8];                                                   \
  Type name(Type value) {                                                          \
    name##_values[THREAD] = value;                                                 \
    barrier();                                                                     \
    if (THREAD < 8) {                                                              \
      for (uint i = 8; i < THREADS; i += 8)                                        \
        value = combine(value, name##_values[THREAD + i]);                         \
      name##_eighths[THREAD] = value;                                              \
    }                                                                              \
    barrier();                                                                     \
    value = name##_eighths[0];                                                     \
    UNROLLED(i, 7) value = combine(value, name##_eighths[i + 1]);                  \
    return value;                                                                  \
  }

#define PLUS(a, b) ((a) + (b))

// Maps floats to integers in the same order, all above zero.
uint ordered(float x) {
  return floatBitsToUint(x) ^ (floatBitsToInt(x) < 0 ? 0xffffffffu : 0x80000000u);
}
float unordered(uint bits) {
  return uintBitsToFloat(bits ^ (int(bits) < 0 ? 0x80000000u : 0xffffffffu));
}
