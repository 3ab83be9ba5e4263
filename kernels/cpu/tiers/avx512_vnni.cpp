// The 512-bit dot products of Cascade Lake, Ice Lake, Zen 4 and later.
#include "cpu/tiers/tables.h"

#define HARKEN_TIER avx512_vnni
#define HWY_BASELINE_TARGETS HWY_AVX3
#define HARKEN_DOT_INSTRUCTION 1

#include "cpu/simd/integer_table.h"

namespace harken::kernels::cpu {

constinit const IntegerKernels avx512_vnni_integers = avx512_vnni::integer_table;

}  // namespace harken::kernels::cpu
