// The tile registers of Sapphire Rapids and later Xeons.
#include "cpu/tiers/tables.h"

#define HARKEN_TIER amx_tiles
#define HWY_BASELINE_TARGETS HWY_AVX3

#include "cpu/simd/amx_attention.h"
#include "cpu/simd/amx_product.h"

namespace harken::kernels::cpu {

constinit const AmxKernels amx_kernels{.multiply = amx_tiles::AmxProduct::multiply,
                                       .pack_keys = amx_tiles::AmxAttention::pack,
                                       .attend = amx_tiles::AmxAttention::attend};

}  // namespace harken::kernels::cpu
