// The 256-bit dot products of Alder Lake and later.
#include "cpu/tiers/tables.h"

#define HARKEN_TIER avx_vnni
#define HWY_BASELINE_TARGETS HWY_AVX2
#define HARKEN_DOT_INSTRUCTION 1

#include "cpu/simd/integer_table.h"

namespace harken::kernels::cpu {

constinit const IntegerKernels avx_vnni_integers = avx_vnni::integer_table;

}  // namespace harken::kernels::cpu
