// out[r] = table[indices[r] - first_row] + add[r], zeros outside the table. A thread owns one
// octet.
#version 450
#include "tensor.glsl"
#include "panels.glsl"

INDICES(indices, 0)
INPUT(add, 2)
OUTPUT(result, 3)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint rows, columns, indices_offset, first_row, table_rows;
  Matrix table, add_matrix, result_matrix;
};

void main() {
  const uint index = GROUP * THREADS + THREAD;
  const uint row = index / divide_up(columns, 8), column = index % divide_up(columns, 8) * 8;
  if (row >= rows) return;
  const int left = remaining(columns, column);
  const uint entry = uint(indices[indices_offset + row]) - first_row;
  Octet octet = Octet(0);
  if (entry < table_rows) octet = widen_weights(fetch_weights(table, entry, column, left, false));
  if (add_present) octet += read8_add(add_matrix.offset + row * add_matrix.row + column, 1, left);
  write8_result(result_matrix.offset + row * result_matrix.row + column, 1, left, octet);
}
