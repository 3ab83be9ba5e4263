// Cross-attention, as cross.glsl lays it out, in f32 arithmetic.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tensor.glsl"
#include "cross.glsl"
#include "attend_rows.glsl"

void main() {
  const uint rows = enter_rows(), r = THREAD / 16;
  if (rows == 0) return;
  const vec4 query = read4_q(query_place(r % ROWS) + THREAD % 16 * 4, 1, 4);
  attend(query, rows, split * span, slot < 0 ? 0 : min(split * span + span, frames));
  const Share share = join_teams(rows);
  if (r < rows) leave_means(r, THREAD % 16, share.sum / share.total);
  if (r < rows && THREAD % 16 == 0) leave_weight(r, share.peak, share.total);
  join_spans(rows);
}
