// What the cooperative-matrix kernels start with. Their subgroups are full and of a pinned size.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#ifdef LEVELS
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#endif
#define NATIVE_HALVES
#include "tensor.glsl"

// The shape of one product, as the device reports it.
layout(constant_id = 9) const uint UNIT_M = 16;
layout(constant_id = 10) const uint UNIT_N = 16;
layout(constant_id = 11) const uint UNIT_K = 16;

#ifdef LEVELS
#define Factor int8_t
#define Sum int
#else
#define Factor float16_t
#define Sum float
#endif
#define LeftUnit coopmat<Factor, gl_ScopeSubgroup, UNIT_M, UNIT_K, gl_MatrixUseA>
#define RightUnit coopmat<Factor, gl_ScopeSubgroup, UNIT_K, UNIT_N, gl_MatrixUseB>
#define SumUnit coopmat<Sum, gl_ScopeSubgroup, UNIT_M, UNIT_N, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor
