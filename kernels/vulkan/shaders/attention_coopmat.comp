// Attention on plain cooperative matrices.
#version 450
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#include "coopmat.glsl"
#define DESK_COLUMNS KEYS
#include "attention_units.glsl"
#include "desk_softmax.glsl"

void weigh_keys(uint first_key) {
  vec4 run[RUN];
  read_scores(run);
  weigh_run(run, key_count - first_key);
}
