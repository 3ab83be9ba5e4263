// out[clip, t, tap * C + c] = x[clip, t * stride + tap - taps / 2, c], or zero past the ends.
// A work-item takes one element.

KERNEL unfold(INPUT(x), TENSOR(out), int taps, int stride) {
  const Tensor x = OPEN(x);
  const Tensor out = OPEN(out);
  const uint n = get_global_id(0);
  if (n >= out.outer * out.inner * out.rows * out.columns) return;
  const uint column = n % out.columns;
  const uint row = n / out.columns;
  const int source = (int)(row % out.rows) * stride + (int)(column / x.columns) - taps / 2;
  const Tensor clip = nth_plane(x, row / out.rows);
  const bool inside = source >= 0 && source < x.rows;
  const float value = inside ? load_at(x, index_of(clip, source, column % x.columns)) : 0;
  store_at(out, out.offset + n, value);
}
