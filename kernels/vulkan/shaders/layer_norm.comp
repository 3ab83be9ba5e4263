// out = (x - mean) / sqrt(variance + epsilon) * gain + shift. A work-group owns a row.
// Each thread keeps its first KEPT quads in registers and reads any others again.
#version 450
#include "tensor.glsl"
#include "reduce.glsl"

layout(constant_id = 5) const uint KEPT = 1;

INPUT(x, 0)
INPUT(gain, 1)
INPUT(shift, 2)
OUTPUT(result, 3)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint columns;
  Matrix x_matrix, result_matrix;
  uint gain_offset, shift_offset;
  float epsilon;
};

REDUCTION(group_sum, float, PLUS)

uint column_of(uint i) { return (THREAD + i * THREADS) * 4; }
int left_of(uint i) { return remaining(columns, column_of(i)); }
vec4 quad_of(uint i) {
  return read4_x(x_matrix.offset + GROUP * x_matrix.row + column_of(i), 1, left_of(i));
}
vec4 gain_of(uint i) { return read4_gain(gain_offset + column_of(i), 1, left_of(i)); }
vec4 shift_of(uint i) { return read4_shift(shift_offset + column_of(i), 1, left_of(i)); }

float squares_of(uint i, vec4 deviations) {
  deviations = mix(vec4(0), deviations, lessThan(ivec4(0, 1, 2, 3), ivec4(left_of(i))));
  return dot(deviations, deviations);
}

void store(uint i, vec4 quad) {
  write4_result(result_matrix.offset + GROUP * result_matrix.row + column_of(i), 1, left_of(i),
                quad);
}

void main() {
  vec4 kept[KEPT], gains[KEPT], shifts[KEPT];
  UNROLLED(i, KEPT) {
    kept[i] = quad_of(i);
    gains[i] = gain_of(i);
    shifts[i] = shift_of(i);
  }
  vec4 sum = vec4(0);
  UNROLLED(i, KEPT) sum += kept[i];
  for (uint i = KEPT; left_of(i) > 0; ++i) sum += quad_of(i);
  const float mean = group_sum(sum_of(sum)) / columns;

  float squares = 0;
  UNROLLED(i, KEPT) squares += squares_of(i, kept[i] - mean);
  for (uint i = KEPT; left_of(i) > 0; ++i) squares += squares_of(i, quad_of(i) - mean);
  const float scale = inversesqrt(group_sum(squares) / columns + epsilon);

  UNROLLED(i, KEPT) store(i, (kept[i] - mean) * scale * gains[i] + shifts[i]);
  for (uint i = KEPT; left_of(i) > 0; ++i)
    store(i, (quad_of(i) - mean) * scale * gain_of(i) + shift_of(i));
}
