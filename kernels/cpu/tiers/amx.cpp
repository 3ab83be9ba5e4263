// The tile registers of Sapphire Rapids and later Xeons.
#include "cpu/tiers/tables.h"

#define HARKEN_TIER amx_tiles
#define HWY_BASELINE_TARGETS HWY_AVX3
#define HARKEN_DOT_INSTRUCTION 1

#include "cpu/simd/amx_attention.h"
#include "cpu/simd/amx_product.h"
#include "cpu/simd/amx_rounding.h"

namespace harken::kernels::cpu {

constinit const AmxKernels amx_kernels{.round = amx_tiles::AmxRounding::round,
                                       .multiply = amx_tiles::AmxProduct::multiply,
                                       .sum_few = amx_tiles::AmxProduct::sum_few,
                                       .finish_few = amx_tiles::AmxProduct::finish_few,
                                       .pack = amx_tiles::AmxAttention::pack,
                                       .attend = amx_tiles::AmxAttention::attend};

}  // namespace harken::kernels::cpu
