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
#if HWY_ARCH_X86 && !HARKEN_DOT_INSTRUCTION
    .int8 = {ByteProduct<ByteStep<WideSums, false>>::multiply, Headroom::pairs, false},
    .int8_short = {ByteProduct<ByteStep<ShortSums, false>>::multiply, Headroom::sixteen, true},
    .int4 = {ByteProduct<ByteStep<ShortSums, true>>::multiply, Headroom::none, true},
#else
    .int8 = {ByteProduct<ByteStep<WideSums, false>>::multiply},
    .int4 = {ByteProduct<ByteStep<WideSums, true>>::multiply},
#endif
#if HWY_ARCH_X86
    .attend = BlockAttention<ShortAttention>::attend,
#endif
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
