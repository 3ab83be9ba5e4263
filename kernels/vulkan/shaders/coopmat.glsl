// What the cooperative-matrix kernels start with. Their subgroups are full and of a pinned size.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define NATIVE_HALVES
#include "tensor.glsl"

// The shape of one product, as the device reports it.
layout(constant_id = 9) const uint UNIT_M = 16;
layout(constant_id = 10) const uint UNIT_N = 16;
layout(constant_id = 11) const uint UNIT_K = 16;

#define LeftUnit coopmat<float16_t, gl_ScopeSubgroup, UNIT_M, UNIT_K, gl_MatrixUseA>
#define RightUnit coopmat<float16_t, gl_ScopeSubgroup, UNIT_K, UNIT_N, gl_MatrixUseB>
#define SumUnit coopmat<float, gl_ScopeSubgroup, UNIT_M, UNIT_N, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor
