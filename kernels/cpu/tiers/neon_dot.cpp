// The dot products of Armv8.2: Cortex-A55, Apple M1, Graviton 2 and later.
#include "cpu/tiers/tables.h"

#define HARKEN_TIER neon_dot
#define HARKEN_DOT_INSTRUCTION 1

#include "cpu/simd/integer_table.h"

namespace harken::kernels::cpu {

constinit const IntegerKernels neon_dot_integers = neon_dot::integer_table;

}  // namespace harken::kernels::cpu
