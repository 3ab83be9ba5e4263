#pragma once

#include "cpu/simd/attention.h"
#include "cpu/simd/cached_attention.h"
#include "cpu/simd/float_product.h"
#include "cpu/simd/rows.h"
#include "cpu/simd/spectrum.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

inline constexpr FloatKernels float_table{
    .lanes = lanes,
    .panel = panel,
    .widen = convert_row<uint16_t, float>,
    .narrow = convert_row<float, uint16_t>,
    .activate = activate_row,
    .normalise = normalise_row,
    .largest = largest_in_row,
    .sum_exp = sum_exp_of_row,
    .exponentiate = exponentiate_row,
    .find_above = find_above_in_row,
    .multiply_f32 = FloatProduct<float>::multiply,
    .multiply_f16 = FloatProduct<uint16_t>::multiply,
    .dequantise = dequantise_panel,
    .finish = finish_panel,
    .convolve = convolve_row,
    .attend = BlockAttention<FloatAttention>::attend,
    .attend_cached = attend_cached,
    .spectrum = log_spectrum,
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
