// The neighbours that a product can absorb: a layer norm before it, a cache write after it.
INPUT(gain, 5)
INPUT(shift, 6)
INDICES(cells, 7)
OUTPUT(keys, 8)
OUTPUT(values, 9)

// Both moments are taken in one pass. Measuring from the median of three elements keeps their
// difference accurate however large the mean is.
float pivot_of(uint row) {
  const float x = read1_a(row), y = read1_a(row + K / 2), z = read1_a(row + K - 1);
  return max(min(x, y), min(max(x, y), z));
}

// From the sums of the elements and of their squares: their mean, and what scales them to
// variance 1.
vec2 mean_and_scale(vec2 moments) {
  moments /= float(K);
  return vec2(moments.x, inversesqrt(max(moments.y - moments.x * moments.x, 0) + epsilon));
}

int cell_of(uint m) { return cells_present && m < M ? cells[cells_offset + m] : -1; }

void cache_quad(int cell, uint n, vec4 quad) {
  if (cell < 0) return;
  if (result_half) quad = unpack_quad(pack_quad(quad));
  const uint row = cell * cache_width;
  if (n - key_column < cache_width) write4_keys(keys_offset + row + n - key_column, 1, 4, quad);
  if (n - value_column < cache_width)
    write4_values(values_offset + row + n - value_column, 1, 4, quad);
}
