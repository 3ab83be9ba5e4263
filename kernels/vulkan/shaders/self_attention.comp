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

uint row, head;
int start;

uint key_number(uint key) { return table[table_offset + start + key] * heads + head; }
vec4 query_quad(uint quad) {
  return read4_q(q_matrix.offset + row * q_matrix.row + head * 64 + quad * 4, 1, 4);
}

#include "attend_rows.glsl"

void main() {
  row = GROUP / heads;
  head = GROUP % heads;
  start = starts[starts_offset + row];
  const uint count = positions[positions_offset + row] + 1;
  attend(1, 0, start < 0 ? 0 : count);
  if (THREAD < 16) {
    const Share share = join_teams(THREAD);
    write4_result(result_matrix.offset + row * result_matrix.row + head * 64 + THREAD * 4, 1, 4,
                  start < 0 ? vec4(0) : share.sum / share.total);
  }
}
