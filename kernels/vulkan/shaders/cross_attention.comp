// softmax(q k^T / 8) v over the keys and values of a slot, both [slots, heads, frames, 64].
//
// There is a work-group for each row, head and one of SPLITS spans of frames. Up to ROWS adjacent
// rows of one slot are served by the work-groups of the first of them, and the others leave at
// once. The last work-group of a row and head to finish joins the spans, which saves a dispatch.
//
// With ROUNDED, the keys and values are levels, as recode.comp leaves them. With ON_UNITS, the
// products run on cooperative matrices.
#version 450
#extension GL_GOOGLE_include_directive : require
#ifdef ON_UNITS
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_NV_cooperative_matrix2 : require
#include "coopmat.glsl"
#else
#include "tensor.glsl"
#endif

layout(constant_id = 5) const uint ROWS = 1;
layout(constant_id = 6) const uint SPLITS = 1;

INPUT(q, 0)
INPUT(k, 1)
INPUT(v, 2)
OUTPUT(result, 3)
INDICES(slots, 4)
layout(binding = 5) coherent buffer Arrivals { uint arrivals[]; };  // [rows, heads], from zero
layout(binding = 6) coherent buffer Shares { vec4 shares[]; };      // [rows, heads, SPLITS, SHARE]
#ifdef ROUNDED
INPUT(key_peaks, 7)
INPUT(value_peaks, 8)
#endif

layout(push_constant) uniform Parameters {
  uint first_group;
  uint heads;
  Matrix q_matrix, result_matrix;
  uint k_offset, v_offset, slots_offset, row_count, frames, span;
#ifdef ROUNDED
  uint key_peaks_offset, value_peaks_offset;
#endif
};

uint row, head;
int slot;

uint key_number(uint key) { return (slot * heads + head) * frames + key; }
vec4 query_quad(uint quad) {
  const uint query = q_matrix.offset + min(row + quad / 16, row_count - 1) * q_matrix.row;
  return read4_q(query + head * 64 + quad % 16 * 4, 1, 4);
}

#ifdef ON_UNITS
#include "attend_units.glsl"
#else
#include "attend_rows.glsl"
#endif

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

void store_quad(uint quad, Share share) {
  const uint first = result_matrix.offset + (row + quad / 16) * result_matrix.row + head * 64;
  write4_result(first + quad % 16 * 4, 1, 4, slot < 0 ? vec4(0) : share.sum / share.total);
}

uint share_place(uint split, uint quad) {
  return (((row + quad / 16) * heads + head) * SPLITS + split) * SHARE;
}

Share share_of_span(uint split, uint quad) {
  const vec2 softmax = shares[share_place(split, quad) + 16].xy;
  return Share(shares[share_place(split, quad) + quad % 16], softmax.x, softmax.y);
}

JOINING(join_spans, share_of_span, SPLITS)

#define FOR_QUADS for (uint quad = THREAD; quad < rows * 16; quad += THREADS)

void main() {
  const uint split = GROUP % SPLITS;
  head = GROUP / SPLITS % heads;
  row = GROUP / SPLITS / heads;
  slot = slots[slots_offset + row];
  const uint rows = rows_served();
  if (rows == 0) return;
  attend(rows, split * span, slot < 0 ? 0 : min(split * span + span, frames));
  if (SPLITS == 1) {
    FOR_QUADS store_quad(quad, join_teams(quad));
    return;
  }
  FOR_QUADS {
    const Share share = join_teams(quad);
    shares[share_place(split, quad) + quad % 16] = share.sum;
    if (quad % 16 == 0) shares[share_place(split, quad) + 16] = vec4(share.peak, share.total, 0, 0);
  }
  memoryBarrierBuffer();
  barrier();
  if (THREAD == 0) arrived_last = atomicAdd(arrivals[row * heads + head], 1) == SPLITS - 1;
  barrier();
  if (!arrived_last) return;
  memoryBarrierBuffer();
  FOR_QUADS store_quad(quad, join_spans(quad));
}
