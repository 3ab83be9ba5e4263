#pragma once

#include "cpu/simd/integer_product.h"

#if HWY_ARCH_X86
#include "cpu/simd/attention_int16.h"
#endif

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

inline constexpr IntegerKernels integer_table{
    .weight_bias = weight_bias,
    .quantise = quantise_row,
    .multiply_int8 = ByteProduct<ByteStep<WideSums, false>>::multiply,
#if HWY_ARCH_X86 && !HARKEN_DOT_INSTRUCTION
    .multiply_int4 = ByteProduct<ByteStep<ShortSums, true>>::multiply,
#else
    .multiply_int4 = ByteProduct<ByteStep<WideSums, true>>::multiply,
#endif
// Plain AVX-512 multiplies shorts no faster than floats.
#if HWY_ARCH_X86 && (HARKEN_DOT_INSTRUCTION || HWY_TARGET != HWY_AVX3)
    .attend = BlockAttention<ShortAttention>::attend,
#endif
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
