// Copy, AddRepeat and FmaRepeat on strided tensors of four axes. A thread owns 16 bytes of a row
// of x: an octet of halves or a quad of floats.
#version 450
#include "tensor.glsl"

layout(constant_id = 5) const uint OPERATION = 0;
layout(constant_id = 6) const bool GELU = false;
layout(constant_id = 7) const bool BATCHED = false;  // Whether the two outer axes are in use.
// Bit 4 * operand + axis is set where that operand is shorter than x and starts over.
layout(constant_id = 8) const uint WRAPS = 0;

const uint COPY = 0;        // x = first
const uint ADD_REPEAT = 1;  // x = gelu((x + (first + second)) * scale)
const uint FMA_REPEAT = 2;  // x = x * first + second

OUTPUT(x, 0)
INPUT(first, 1)
INPUT(second, 2)

const uint QUADS = x_half ? 2 : 1;

#define READ(name, at, step, left) \
  (x_half ? read8_##name(at, step, left) : Octet(read4_##name(at, step, left), vec4(0)))

struct Pattern {
  View view;
  uint shape[4];
};

layout(push_constant) uniform Parameters {
  uint first_group;
  uint runs;
  uint turns, period;  // As core/interleave.h has them.
  View x_view;
  uint shape[4];
  Pattern patterns[2];
  float scale;
};

bool wraps(uint operand, uint axis) { return (WRAPS >> (4 * operand + axis) & 1) != 0; }

Octet read_pattern(uint operand, uvec4 at, int left) {
  const Pattern pattern = patterns[operand];
  UNROLLED(axis, 4) if (wraps(operand, axis)) at[axis] %= pattern.shape[axis];
  const uint step = pattern.view.strides[3];
  if (!wraps(operand, 3) || (operand == 0 ? first_aligned : second_aligned)) {
    if (operand == 0) return READ(first, place(pattern.view, at), step, left);
    return READ(second, place(pattern.view, at), step, left);
  }
  const uint row = place(pattern.view, uvec4(at.xyz, 0));
  Octet octet = Octet(0);
  UNROLLED(i, 4 * QUADS) {
    if (operand == 0) octet[i / 4][i % 4] = read1_first(row + at.w * step);
    else octet[i / 4][i % 4] = read1_second(row + at.w * step);
    at.w = at.w + 1 == pattern.shape[3] ? 0 : at.w + 1;
  }
  return octet;
}

void main() {
  uint group = GROUP;
  if (turns > 1) group = (group / 16 % turns * period + group / 16 / turns) * 16 + group % 16;
  const uint index = group * THREADS + THREAD;
  if (index >= runs) return;
  const uint across = divide_up(shape[3], 4 * QUADS);
  uvec4 at = uvec4(0, 0, index / across, index % across * 4 * QUADS);
  if (BATCHED)
    at.xyz = uvec3(at.z / shape[2] / shape[1], at.z / shape[2] % shape[1], at.z % shape[2]);
  const int left = remaining(shape[3], at.w);

  Octet value = Octet(0), other = Octet(0);
  if (OPERATION != COPY) value = READ(x, place(x_view, at), x_view.strides[3], left);
  if (second_present) other = read_pattern(1, at, left);
  const Octet pattern = read_pattern(0, at, left);
  UNROLLED(h, QUADS) {
    precise vec4 quad = pattern[h];
    if (OPERATION == FMA_REPEAT) quad = value[h] * quad + other[h];
    if (OPERATION == ADD_REPEAT)
      quad = (value[h] + (second_present ? quad + other[h] : quad)) * scale;
    value[h] = GELU ? gelu(quad) : quad;
  }
  if (x_half) write8_x(place(x_view, at), x_view.strides[3], left, value);
  else write4_x(place(x_view, at), x_view.strides[3], left, value[0]);
}
