// Fills f32 or f16 panels (see panels.h) from a strided matrix. A thread owns one octet of them.
#version 450
#include "tensor.glsl"

INPUT(from, 0)
OUTPUT(panels, 1)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint octets, rows, columns;
  Matrix matrix;
};

void main() {
  const uint index = GROUP * THREADS + THREAD;
  if (index >= octets) return;
  const uint row = index / 8 % rows, column = index / 8 / rows * 64 + index % 8 * 8;
  const uint at = matrix.offset + row * matrix.row + column * matrix.column;
  write8_panels(index * 8, 1, 8, read8_from(at, matrix.column, remaining(columns, column)));
}
