// AVX2 with FMA and F16C: Haswell, Zen and later.
#include "cpu/tiers/tables.h"

#define HARKEN_TIER avx2
#define HWY_BASELINE_TARGETS HWY_AVX2
#define HARKEN_DOT_INSTRUCTION 0

#include "cpu/simd/float_table.h"
#include "cpu/simd/integer_table.h"

namespace harken::kernels::cpu {

constinit const FloatKernels avx2_floats = avx2::float_table;
constinit const IntegerKernels avx2_integers = avx2::integer_table;

}  // namespace harken::kernels::cpu
