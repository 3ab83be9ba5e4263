// Encoders for one row of weights, and checks on whole matrices.
#pragma once

#include <cstddef>
#include <span>

#include "harken/kernels/weight_format.h"

namespace harken::kernels {

inline constexpr int int4_group = 32;

// Returns the row's scale.
float quantise_int8(std::span<const float> row, std::byte* out);
// Writes a scale and an offset, both exact in f16, for each `int4_group` columns.
void quantise_int4(std::span<const float> row, std::byte* out, float* scales, float* offsets);

// Throws unless the matrix's sizes, data, scales and offsets agree.
void check_matrix(const char* operation, const HostMatrix& matrix);
// The same matrix with the scales and offsets of its groups rounded to f16.
HostMatrix with_half_scales(const HostMatrix& matrix);

inline const char* name_of(WeightFormat format) { return traits_of(format).name; }

}  // namespace harken::kernels
