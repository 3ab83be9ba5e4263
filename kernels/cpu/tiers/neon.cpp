// Every AArch64 processor.
#include "cpu/tiers/tables.h"

#define HARKEN_TIER neon
#define HARKEN_DOT_INSTRUCTION 0

#include "cpu/simd/float_table.h"
#include "cpu/simd/integer_table.h"

namespace harken::kernels::cpu {

constinit const FloatKernels neon_floats = neon::float_table;
constinit const IntegerKernels neon_integers = neon::integer_table;

}  // namespace harken::kernels::cpu
