// x86-64 without AVX.
#include "cpu/tiers/tables.h"

#define HARKEN_TIER ssse3
#define HWY_BASELINE_TARGETS HWY_SSSE3
#define HARKEN_DOT_INSTRUCTION 0

#include "cpu/simd/float_table.h"
#include "cpu/simd/integer_table.h"

namespace harken::kernels::cpu {

constinit const FloatKernels ssse3_floats = ssse3::float_table;
constinit const IntegerKernels ssse3_integers = ssse3::integer_table;

}  // namespace harken::kernels::cpu
