// Reads a weight matrix, one row per output, from binding 1. gpu/panels.h describes the layout.
// Here one panel holds all the rows, in lines of 64 columns, with a pair of f16 for every 32.
//
// Its Matrix holds, for panels, the word at which the scales start and the number of rows.
layout(constant_id = 5) const uint FORMAT = 0;
layout(constant_id = 6) const bool GROUP_SCALES = false;

// FORMAT is the bits of a packed weight, or STRIDED for an ordinary tensor.
const uint STRIDED = 0, F32 = 32, F16 = 16, INT8 = 8, INT4 = 4;
const bool QUANTISED = FORMAT == INT8 || FORMAT == INT4;
const uint PANEL_WIDTH = 64;
// A piece is the widest load: 16 bytes, or one octet where that is longer.
const uint PIECE_OCTETS = FORMAT == INT4 ? 4 : FORMAT == INT8 ? 2 : 1;

INPUT(b, 1)

// Loads one octet, or a whole piece, from column `k` of row `n`; zeros unless some are `left`.
Raw fetch_weights(Matrix matrix, uint n, uint k, int left, bool piece) {
  if (FORMAT == STRIDED) {
    return fetch_b(matrix.offset + n * matrix.row + k * matrix.column, matrix.column, left);
  }
  Raw raw = Raw(uvec4(0), uvec4(0));
  if (left > 0) {
    const uint octet = (k / PANEL_WIDTH * matrix.row + n) * 8 + k % PANEL_WIDTH / 8;
    if (FORMAT == F32) raw = Raw(b_blocks[2 * octet], b_blocks[2 * octet + 1]);
    else if (FORMAT == F16 || piece) raw.low = b_blocks[octet / PIECE_OCTETS];
    else if (FORMAT == INT8) raw.low.xy = b_pairs[octet];
    else raw.low.x = b_words[octet];
    if (QUANTISED) {
      if (GROUP_SCALES) raw.high.x = b_words[matrix.offset + octet / 4];
      else raw.high.xy = b_pairs[matrix.offset / 2 + n];
    }
  }
  return raw;
}

// Quantised values are set, two at a time, into the mantissas of halves whose units they then are.
// That is exact, and several times faster than converting integers.
vec2 byte_pair(uint bits) { return unpackHalf2x16((bits & 0x03fc03fcu) | 0x5c005c00u); }
vec2 nibble_pair(uint bits) { return unpackHalf2x16((bits & 0x03c003c0u) | 0x4c004c00u); }

vec4 bytes_of(uint word) {
  precise vec4 bytes = vec4(byte_pair(word << 2), byte_pair(word >> 6)).xzyw - 384;
  return bytes;
}

#define LEVEL_BIAS (FORMAT == INT4 ? 16.0 : 0.0)

// An octet of a piece before scaling, plus LEVEL_BIAS.
Octet levels_of(Raw raw, uint octet) {
  if (FORMAT == STRIDED) return widen_b(raw);
  if (!QUANTISED) return widen(raw, FORMAT == F16);
  if (FORMAT == INT8)
    return Octet(bytes_of(raw.low[2 * octet % 4]), bytes_of(raw.low[(2 * octet + 1) % 4]));
  const uint word = raw.low[octet];
  const vec4 first = vec4(nibble_pair(word << 6), nibble_pair(word << 2));
  const vec4 second = vec4(nibble_pair(word >> 2), nibble_pair(word >> 6));
  return Octet(vec4(first.xz, second.xz), vec4(first.yw, second.yw));
}

vec2 scale_and_offset(Raw raw) {
  return GROUP_SCALES ? unpackHalf2x16(raw.high.x) : uintBitsToFloat(raw.high.xy);
}

Octet widen_weights(Raw raw) {
  const Octet levels = levels_of(raw, 0);
  if (!QUANTISED) return levels;
  precise Octet q = FORMAT == INT4 ? levels - LEVEL_BIAS : levels;
  const vec2 line = scale_and_offset(raw);
  return Octet(fma(q[0], line.xxxx, line.yyyy), fma(q[1], line.xxxx, line.yyyy));
}

uvec4 narrow_weights(Raw raw) {
  if (FORMAT == STRIDED) return narrow_b(raw);
  if (FORMAT == F16) return raw.low;
  return pack_octet(widen_weights(raw));
}
