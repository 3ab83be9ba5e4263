// softmax(q k^T / 8) v over the keys and values of a slot, both [slots, heads, frames, 64].
//
// There is a work-group for each row, head and one of SPLITS spans of frames. Up to ROWS adjacent
// rows of one slot are served by the work-groups of the first of them, and the others leave at
// once. The last work-group of a row and head to finish joins the spans, which saves a dispatch.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tensor.glsl"

layout(constant_id = 5) const uint ROWS = 1;
layout(constant_id = 6) const uint SPLITS = 1;

INPUT(q, 0)
INPUT(k, 1)
INPUT(v, 2)
OUTPUT(result, 3)
INDICES(slots, 4)
layout(binding = 5) coherent buffer Arrivals { uint arrivals[]; };  // [rows, heads], from zero
layout(binding = 6) coherent buffer Shares { vec4 shares[]; };      // [rows, heads, SPLITS, SHARE]

layout(push_constant) uniform Parameters {
  uint first_group;
  uint heads;
  Matrix q_matrix, result_matrix;
  uint k_offset, v_offset, slots_offset, row_count, frames, span;
};

uint row, head;
int slot;

uint key_place(uint key) { return ((slot * heads + head) * frames + key) * 64; }

#include "attend_rows.glsl"

shared bool arrived_last;

// How many rows this work-group serves; none where an earlier row's does.
uint rows_served() {
  if (ROWS == 1) return 1;
  uint before = 0;
  while (before < row && slots[slots_offset + row - before - 1] == slot) ++before;
  if (before % ROWS != 0) return 0;
  uint rows = 1;
  while (rows < ROWS && row + rows < row_count && slots[slots_offset + row + rows] == slot) ++rows;
  return rows;
}

void store_quad(uint r, Share share) {
  write4_result(result_matrix.offset + (row + r) * result_matrix.row + head * 64 + THREAD % 16 * 4,
                1, 4, slot < 0 ? vec4(0) : share.sum / share.total);
}

uint share_place(uint r, uint split) {
  return (((row + r) * heads + head) * SPLITS + split) * SHARE;
}

void join_spans(uint rows) {
  memoryBarrierBuffer();
  barrier();
  if (THREAD == 0) arrived_last = atomicAdd(arrivals[row * heads + head], 1) == SPLITS - 1;
  barrier();
  const uint r = THREAD / 16;
  if (!arrived_last || r >= rows) return;
  memoryBarrierBuffer();
  vec4 quads[SPLITS];
  vec2 softmaxes[SPLITS];
  UNROLLED(split, SPLITS) {
    quads[split] = shares[share_place(r, split) + THREAD % 16];
    softmaxes[split] = shares[share_place(r, split) + 16].xy;
  }
  Share joined = Share(vec4(0), LOWEST, 0);
  UNROLLED(split, SPLITS) joined.peak = max(joined.peak, softmaxes[split].x);
  UNROLLED(split, SPLITS) {
    const float weight = exp2(softmaxes[split].x - joined.peak);
    joined.sum += weight * quads[split];
    joined.total += weight * softmaxes[split].y;
  }
  store_quad(r, joined);
}

void main() {
  const uint split = GROUP % SPLITS;
  head = GROUP / SPLITS % heads;
  row = GROUP / SPLITS / heads;
  slot = slots[slots_offset + row];
  const uint query_row = min(row + THREAD / 16 % ROWS, row_count - 1);
  const vec4 query =
      read4_q(q_matrix.offset + query_row * q_matrix.row + head * 64 + THREAD % 16 * 4, 1, 4);
  const uint rows = rows_served();
  if (rows == 0) return;
  attend(query, rows, split * span, slot < 0 ? 0 : min(split * span + span, frames));
  const Share share = join_teams(rows);
  const uint r = THREAD / 16;
  if (r < rows && SPLITS == 1) store_quad(r, share);
  if (r < rows && SPLITS > 1) {
    shares[share_place(r, split) + THREAD % 16] = share.sum;
    if (THREAD % 16 == 0) shares[share_place(r, split) + 16] = vec4(share.peak, share.total, 0, 0);
  }
  if (SPLITS > 1) join_spans(rows);
}
