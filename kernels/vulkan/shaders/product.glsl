// The operands and the epilogue of out = activation(a b + bias) + add, for every product kernel.
// `b` is addressed by output, then input, whichever way it is stored.
#include "panels.glsl"

layout(constant_id = 7) const uint ACTIVATION = 0;
// K is a positive multiple of the kernel's step, so that no load needs a check.
layout(constant_id = 8) const bool WHOLE_STEPS = false;

INPUT(a, 0)
INPUT(bias, 2)
INPUT(add, 3)
OUTPUT(result, 4)

const uint A = 0, B = 1, BIAS = 2, ADD = 3, RESULT = 4;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint M, N, K;
  Matrix a_matrix, b_matrix, bias_matrix, add_matrix, result_matrix;
#ifdef FUSED
  uint gain_offset, shift_offset;
  float epsilon;
  uint cells_offset, keys_offset, values_offset, key_column, value_column, cache_width;
#else
  uint inner_batches;
  uvec2 a_batch, b_batch, bias_batch, add_batch, result_batch;  // The two outer strides.
#endif
};

Matrix operands[5];  // Of this work-group's batch.

// Finds the first row and column of this work-group's tile. Neighbours share rows of `a` unless
// `rows_first`, when they share weights.
uvec2 enter_tile(uint height, uint width, bool rows_first) {
  const uint down = divide_up(M, height), across = divide_up(N, width);
  uint tile = GROUP;
  operands = Matrix[](a_matrix, b_matrix, bias_matrix, add_matrix, result_matrix);
#ifndef FUSED
  if (tile >= down * across) {
    const uint batch = tile / (down * across);
    tile -= batch * down * across;
    const uvec2 strides[5] = {a_batch, b_batch, bias_batch, add_batch, result_batch};
    UNROLLED(i, 5) {
      operands[i].offset +=
          batch / inner_batches * strides[i].x + batch % inner_batches * strides[i].y;
    }
  }
#endif
  if (rows_first) return uvec2(tile % down * height, tile / down * width);
  return uvec2(tile / across * height, tile % across * width);
}

uint place(uint operand, uint row, uint column) {
  return operands[operand].offset + row * operands[operand].row + column * operands[operand].column;
}

int inputs_left(uint k) { return WHOLE_STEPS ? 8 : remaining(K, k); }

// Where the step after the one at `k` starts. After the last one, it is somewhere safe to load.
uint next_step(uint k, uint step) { return WHOLE_STEPS ? min(k + step, K - step) : k + step; }

// Rows past the edge repeat the last one; their results are never stored.
Raw fetch_left(uint m, uint k) {
  return fetch_a(place(A, min(m, M - 1), k), operands[A].column, inputs_left(k));
}

Raw fetch_right(uint n, uint k, bool piece) {
  return fetch_weights(operands[B], min(n, N - 1), k, inputs_left(k), piece);
}

// What the epilogue adds to a quad. It is loaded apart from the store, so that loads can overlap.
struct Addends {
  vec4 before;
  vec4 after;
};

// Set on a path of its own for tiles that cross no edge. Without a branch for each quad, the loads
// of many quads overlap.
bool whole_tile = false;

int columns_left(uint m, uint n) { return whole_tile ? 4 : m < M ? remaining(N, n) : 0; }

vec4 fetch_bias_quad(uint m, uint n) {
  if (!bias_present) return vec4(0);
  return read4_bias(place(BIAS, m, n), operands[BIAS].column, columns_left(m, n));
}

vec4 fetch_add_quad(uint m, uint n) {
  if (!add_present) return vec4(0);
  return read4_add(place(ADD, m, n), operands[ADD].column, columns_left(m, n));
}

Addends fetch_addends(uint m, uint n) {
  return Addends(fetch_bias_quad(m, n), fetch_add_quad(m, n));
}

vec4 finish_quad(uint m, uint n, vec4 sums, Addends addends) {
  if (bias_present) sums += addends.before;
  sums = activate(ACTIVATION, sums);
  if (add_present) sums += addends.after;
  write4_result(place(RESULT, m, n), operands[RESULT].column, columns_left(m, n), sums);
  return sums;
}
