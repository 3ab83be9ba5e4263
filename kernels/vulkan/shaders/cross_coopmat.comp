// Cross-attention, as cross.glsl lays it out, on cooperative matrices. A work-group is one subgroup.
// Most rows of its matrices are idle, but the beams of a window then cost no more than one.
#version 450
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#include "coopmat.glsl"
#include "cross.glsl"

const float SCORE_SCALE = 0.18033688;  // log2(e) / 8, because the kernel uses exp2.

uint served, key_count;

uint frame_place(uint key, uint octet) {
  return key_place(split * span + min(key, key_count - 1)) + octet * 8;
}

Raw fetch_query(uint r, uint octet) {
  return fetch_q(query_place(min(r, served - 1)) + octet * 8, 1, 8);
}
Raw fetch_key(uint key, uint octet) { return fetch_k(k_offset + frame_place(key, octet), 1, 8); }
Raw fetch_value(uint key, uint octet) { return fetch_v(v_offset + frame_place(key, octet), 1, 8); }

void store_quad(uint r, uint column, vec4 means) {
  if (r < served) leave_means(r, column / 4, means);
}

#define DESK_COLUMNS KEYS
#include "attention_units.glsl"
#include "desk_softmax.glsl"

void weigh_keys(uint first_key) {
  vec4 run[RUN];
  read_scores(run);
  weigh_run(run, key_count - first_key);
}

void main() {
  served = enter_rows();
  if (served == 0) return;
  if (slot < 0) {
    for (uint i = THREAD; split == 0 && i < served * 16; i += THREADS)
      write_quad(i / 16, i % 16, vec4(0));
    return;
  }
  key_count = min(span, frames - split * span);
  attend();
  if (PART == 0 && ROW < served) leave_weight(ROW, peak, total);
  join_spans(served);
}
