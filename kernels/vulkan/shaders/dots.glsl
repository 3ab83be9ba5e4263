// Products of bytes, four at a time, and the rounding of activations to bytes.
#extension GL_EXT_integer_dot_product : require

// A sum of bytes' products that starts here is, as a float, that sum plus a constant. Subtracting
// it is quicker than converting.
const int EMPTY_SUM = 0x4b400000;

int add_dot(int sum, uint left, uint right) {
  return sum + dotPacked4x8EXT(int(left), int(right));
}

float value_of(int sum) {
  precise float value = intBitsToFloat(sum) - intBitsToFloat(EMPTY_SUM);
  return value;
}

// Magnitudes are compared as bits, so that a NaN is the largest and spoils the scale.
const uint LEAST_PEAK = 0x0d000000u;

uint raise_peak(uint peak, Octet x) {
  const uvec4 four = max(floatBitsToUint(x[0]) & 0x7fffffffu, floatBitsToUint(x[1]) & 0x7fffffffu);
  return max(max(max(four.x, four.y), max(four.z, four.w)), peak);
}

// `peak` becomes 127. Against int4 weights the even columns come first, as their nibbles do.
uvec2 rounded_bytes(Octet x, uint peak, bool nibbles) {
  x *= 1 / uintBitsToFloat(peak);
  if (nibbles) x = Octet(vec4(x[0].xz, x[1].xz), vec4(x[0].yw, x[1].yw));
  return uvec2(packSnorm4x8(x[0]), packSnorm4x8(x[1]));
}

int add_bytes(int sum, uvec2 bytes) {
  return add_dot(add_dot(sum, bytes.x, 0x01010101u), bytes.y, 0x01010101u);
}

// What a byte of 1 stands for, and the sum of the rounded values.
uvec2 scale_and_total(uint peak, int sum) {
  const float scale = uintBitsToFloat(peak) / 127;
  return floatBitsToUint(vec2(scale, scale * value_of(sum)));
}

// An octet of a piece of quantised weights, as signed bytes.
uvec2 weight_bytes(uvec4 piece, uint octet, bool nibbles) {
  if (nibbles) return uvec2(piece[octet], piece[octet] >> 4) & 0x0f0f0f0fu;
  return uvec2(piece[2 * octet % 4], piece[(2 * octet + 1) % 4]) ^ 0x80808080u;
}
