// Makes an operand of an 8-bit product on cooperative matrices, from weights or from a batch of
// matrices, which it may first layer-normalise.
//
// Each run of 128 columns is turned by a Hadamard rotation, which spreads outliers over the run and
// changes no product. A row is then rounded to signed bytes with one scale. The result is
// [run][row of any batch][128 bytes], with zeros for missing columns, and then each row's f32 scale.
//
// A work-group takes one row. Eight lanes share a run, and a thread keeps two octets each of ITEMS
// runs. The turned columns are stored in the order that the lanes have them.
#version 450
#extension GL_KHR_shader_subgroup_shuffle : require
#include "tensor.glsl"
#include "panels.glsl"

layout(constant_id = 7) const uint ITEMS = 1;
layout(constant_id = 8) const uint SUBGROUP = 32;

OUTPUT(rounded, 0)
INPUT(gain, 2)
INPUT(shift, 3)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint shape[4];
  Matrix b_matrix;
  uvec2 b_batch;
  uint gain_offset, shift_offset;
  float epsilon;
};

#define LANE (gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID)
#define OCTETS(i) UNROLLED(i, 2 * ITEMS)

shared float of_subgroup[3][THREADS / SUBGROUP];
Octet x[2 * ITEMS];

uint column_of(uint octet) { return (octet / 2 * THREADS + LANE) / 8 * 128 + octet % 2 * 64 + LANE % 8 * 8; }
int left_of(uint octet) { return remaining(shape[3], column_of(octet)); }

// Magnitudes are compared as bits, so that a NaN is the largest and spoils the scale.
float combine(bool peak, float a, float b) {
  return peak ? uintBitsToFloat(max(floatBitsToUint(a), floatBitsToUint(b))) : a + b;
}

// Over the row: a sum in turns 0 and 1, and a peak in turn 2.
float reduce(uint turn, float value) {
  [[unroll]] for (uint other = 1; other < SUBGROUP; other *= 2) {
    value = combine(turn == 2, value, subgroupShuffleXor(value, other));
  }
  if (THREADS == SUBGROUP) return value;
  if (gl_SubgroupInvocationID == 0) of_subgroup[turn][gl_SubgroupID] = value;
  barrier();
  value = 0;
  UNROLLED(i, THREADS / SUBGROUP) value = combine(turn == 2, value, of_subgroup[turn][i]);
  return value;
}

// Padded weights need not decode to zero.
void clear_padding() {
  OCTETS(i) UNROLLED(h, 2) {
    x[i][h] = mix(vec4(0), x[i][h], lessThan(ivec4(0, 1, 2, 3) + 4 * int(h), ivec4(left_of(i))));
  }
}

void normalise() {
  float sum = 0, squares = 0;
  OCTETS(i) sum += sum_of(x[i][0] + x[i][1]);
  const float mean = reduce(0, sum) / shape[3];
  OCTETS(i) x[i] -= mean;
  clear_padding();
  OCTETS(i) squares += dot(x[i][0], x[i][0]) + dot(x[i][1], x[i][1]);
  const float scale = inversesqrt(reduce(1, squares) / shape[3] + epsilon);
  OCTETS(i) {
    x[i] = matrixCompMult(x[i] * scale, read8_gain(gain_offset + column_of(i), 1, left_of(i))) +
           read8_shift(shift_offset + column_of(i), 1, left_of(i));
  }
}

vec4 turned(vec4 v) {
  v = vec4(v.xz + v.yw, v.xz - v.yw);
  return vec4(v.xz + v.yw, v.xz - v.yw);
}

void turn(inout Octet low, inout Octet high) {
  const Octet sums = low + high, differences = low - high;
  low = Octet(turned(sums[0] + sums[1]), turned(sums[0] - sums[1]));
  high = Octet(turned(differences[0] + differences[1]), turned(differences[0] - differences[1]));
  [[unroll]] for (uint other = 1; other < 8; other *= 2) UNROLLED(h, 2) {
    const float side = (gl_SubgroupInvocationID & other) == 0 ? 1 : -1;
    low[h] = subgroupShuffleXor(low[h], other) + side * low[h];
    high[h] = subgroupShuffleXor(high[h], other) + side * high[h];
  }
}

// Adding 1.5 * 2^23 leaves the nearest integer in a float's lowest bits.
uint levels_of(vec4 quad, float scale) {
  const uvec4 bits = floatBitsToUint(fma(quad, vec4(scale), vec4(12582912)));
  return bitfieldInsert(bitfieldInsert(bits.x, bits.y, 8, 8), bitfieldInsert(bits.z, bits.w, 8, 8), 16, 16);
}

void main() {
  const uint row = GROUP, rows = shape[0] * shape[1] * shape[2], runs = divide_up(shape[3], 128);
  Matrix from = b_matrix;
  from.offset += row / shape[2] / shape[1] * b_batch.x + row / shape[2] % shape[1] * b_batch.y;
  OCTETS(i) {
    x[i] = widen_weights(fetch_weights(from, row % shape[2], column_of(i), left_of(i), false));
  }
  if (QUANTISED) clear_padding();
  if (gain_present) normalise();

  float peak = 1e-30;
  UNROLLED(i, ITEMS) turn(x[2 * i], x[2 * i + 1]);
  OCTETS(i) UNROLLED(c, 8) peak = combine(true, peak, abs(x[i][c / 4][c % 4]));
  peak = reduce(2, peak);
  UNROLLED(i, ITEMS) {
    const uint run = column_of(2 * i) / 128;
    const Octet low = x[2 * i], high = x[2 * i + 1];
    const float scale = 127 / peak;
    if (run < runs) {
      rounded_blocks[(run * rows + row) * 8 + LANE % 8] = uvec4(
          levels_of(low[0], scale), levels_of(low[1], scale), levels_of(high[0], scale), levels_of(high[1], scale));
    }
  }
  // The rotation has grown the row by the root of 128.
  if (LANE == 0) rounded_words[runs * rows * 32 + row] = floatBitsToUint(peak / (127 * sqrt(128.0)));
}
