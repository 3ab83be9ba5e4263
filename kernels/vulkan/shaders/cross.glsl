// softmax(q k^T / 8) v over the keys and values of a slot, both [slots, heads, frames, 64].
//
// There is a work-group for each row, head and one of SPLITS spans of frames. Up to ROWS adjacent
// rows of one slot are served by the work-groups of the first of them, and the others leave at
// once. The last work-group of a row and head to finish joins the spans, which saves a dispatch.
layout(constant_id = 13) const uint ROWS = 1;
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

const uint SHARE = 17;  // Quads in a span's result: the means, then its peak and total weight.

uint row, head, split;
int slot;

uint key_place(uint key) { return ((slot * heads + head) * frames + key) * 64; }

shared bool arrived_last;

// How many rows this work-group serves; none where an earlier row's does.
uint enter_rows() {
  split = GROUP % SPLITS;
  head = GROUP / SPLITS % heads;
  row = GROUP / SPLITS / heads;
  slot = slots[slots_offset + row];
  if (ROWS == 1) return 1;
  uint before = 0;
  while (before < row && slots[slots_offset + row - before - 1] == slot) ++before;
  if (before % ROWS != 0) return 0;
  uint rows = 1;
  while (rows < ROWS && row + rows < row_count && slots[slots_offset + row + rows] == slot) ++rows;
  return rows;
}

uint query_place(uint r) {
  return q_matrix.offset + min(row + r, row_count - 1) * q_matrix.row + head * 64;
}

void write_quad(uint r, uint quad, vec4 means) {
  write4_result(result_matrix.offset + (row + r) * result_matrix.row + head * 64 + quad * 4, 1, 4,
                slot < 0 ? vec4(0) : means);
}

uint share_place(uint r, uint which) {
  return (((row + r) * heads + head) * SPLITS + which) * SHARE;
}

// These two take what this work-group has found for a row.
void leave_means(uint r, uint quad, vec4 means) {
  if (SPLITS == 1) write_quad(r, quad, means);
  else shares[share_place(r, split) + quad] = means;
}

void leave_weight(uint r, float peak, float total) {
  if (SPLITS > 1) shares[share_place(r, split) + 16] = vec4(peak, total, 0, 0);
}

void join_spans(uint rows) {
  if (SPLITS == 1) return;
  memoryBarrierBuffer();
  barrier();
  if (THREAD == 0) arrived_last = atomicAdd(arrivals[row * heads + head], 1) == SPLITS - 1;
  barrier();
  if (!arrived_last) return;
  memoryBarrierBuffer();
  for (uint i = THREAD; i < rows * 16; i += THREADS) {
    vec4 means[SPLITS];
    vec2 softmaxes[SPLITS];
    UNROLLED(which, SPLITS) {
      means[which] = shares[share_place(i / 16, which) + i % 16];
      softmaxes[which] = shares[share_place(i / 16, which) + 16].xy;
    }
    vec4 sum = vec4(0);
    float peak = LOWEST, total = 0;
    UNROLLED(which, SPLITS) peak = max(peak, softmaxes[which].x);
    UNROLLED(which, SPLITS) {
      const float weight = exp2(softmaxes[which].x - peak) * softmaxes[which].y;
      sum += weight * means[which];
      total += weight;
    }
    write_quad(i / 16, i % 16, sum / total);
  }
}
