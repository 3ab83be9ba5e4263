// softmax(q k^T / 8) v over the cells of [cells, heads * 64] that a table lists.
// A work-group owns one head of one row.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tensor.glsl"

INPUT(q, 0)
INPUT(k, 1)
INPUT(v, 2)
OUTPUT(result, 3)
INDICES(table, 4)
INDICES(starts, 5)
INDICES(positions, 6)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint heads;
  Matrix q_matrix, result_matrix;
  uint k_offset, v_offset, table_offset, starts_offset, positions_offset;
};

const uint ROWS = 1;

uint head;
int start;

uint key_place(uint key) { return (table[table_offset + start + key] * heads + head) * 64; }

#include "attend_rows.glsl"

void main() {
  const uint row = GROUP / heads;
  head = GROUP % heads;
  start = starts[starts_offset + row];
  const uint count = positions[positions_offset + row] + 1;
  const uint column = head * 64 + THREAD % 16 * 4;
  attend(read4_q(q_matrix.offset + row * q_matrix.row + column, 1, 4), 1, 0, start < 0 ? 0 : count);
  const Share share = join_teams(1);
  if (THREAD < 16) {
    write4_result(result_matrix.offset + row * result_matrix.row + column, 1, 4,
                  start < 0 ? vec4(0) : share.sum / share.total);
  }
}
