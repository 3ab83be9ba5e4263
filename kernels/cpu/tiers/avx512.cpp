// AVX-512 F, BW, DQ and VL: Skylake servers and later.
#include "cpu/tiers/tables.h"

#define HARKEN_TIER avx512
#define HWY_BASELINE_TARGETS HWY_AVX3
#define HARKEN_DOT_INSTRUCTION 0

#include "cpu/simd/float_table.h"
#include "cpu/simd/integer_table.h"

namespace harken::kernels::cpu {

constinit const FloatKernels avx512_floats = avx512::float_table;
constinit const IntegerKernels avx512_integers = avx512::integer_table;

}  // namespace harken::kernels::cpu
