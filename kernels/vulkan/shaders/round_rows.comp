// Rounds a batch of matrices to bytes for matmul_dots.comp, with a scale for every 32 columns.
//
// The result is [panel of 64 columns][row of any batch][five blocks]: four of bytes, zeros past the
// last column, then the scale and the total of each half. A thread owns one half.
#version 450
#include "tensor.glsl"
#include "dots.glsl"

layout(constant_id = 5) const bool NIBBLES = false;

INPUT(from, 0)
OUTPUT(rounded, 1)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint shape[4];
  View from_view;
};

void main() {
  // A work-group takes four panels of some rows, so that it both reads and writes long runs.
  const uint rows = shape[0] * shape[1] * shape[2], panels = divide_up(shape[3], 64);
  const uint across = divide_up(panels, 4);
  const uint row = GROUP / across * (THREADS / 8) + THREAD / 8;
  const uint panel = GROUP % across * 4 + THREAD % 8 / 2, side = THREAD % 2;
  if (row >= rows || panel >= panels) return;
  const uint batch = row / shape[2];

  Octet x[4];
  uint peak = LEAST_PEAK;
  UNROLLED(i, 4) {
    const uint column = panel * 64 + side * 32 + i * 8;
    const uint at =
        place(from_view, uvec4(batch / shape[1], batch % shape[1], row % shape[2], column));
    x[i] = read8_from(at, from_view.strides[3], remaining(shape[3], column));
    peak = raise_peak(peak, x[i]);
  }
  const uint first = (panel * rows + row) * 5;
  int sum = EMPTY_SUM;
  UNROLLED(i, 2) {
    const uvec4 bytes =
        uvec4(rounded_bytes(x[2 * i], peak, NIBBLES), rounded_bytes(x[2 * i + 1], peak, NIBBLES));
    sum = add_bytes(add_bytes(sum, bytes.xy), bytes.zw);
    rounded_blocks[first + 2 * side + i] = bytes;
  }
  rounded_pairs[(first + 4) * 2 + side] = scale_and_total(peak, sum);
}
