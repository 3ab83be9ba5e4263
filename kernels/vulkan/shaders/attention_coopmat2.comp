// Attention with NV_cooperative_matrix2's reductions and conversions: the softmax stays in
// registers. Every element of a unit of peaks holds the peak of its row. UNIT_N equals UNIT_K.
#version 450
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_NV_cooperative_matrix2 : require
#include "coopmat.glsl"
#define UNIT_K UNIT_N
#define DESK_COLUMNS 32
#include "attention_units.glsl"

#include "register_softmax.glsl"
