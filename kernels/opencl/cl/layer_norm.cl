// out = (x - mean) / sqrt(variance + epsilon) * gain + bias along each row.
//
// A group takes one row, in three passes: the variance is summed about the mean, because a row's
// mean may dwarf its spread.

DEFINE_REDUCTION(group_sum, float, PLUS)

KERNEL layer_norm(TENSOR(x), INPUT(gain), INPUT(bias), TENSOR(out), float epsilon) {
  local float room[REDUCTION_ROOM];
  const Tensor x = OPEN(x);
  const int row = get_group_id(0);
  const int first = get_local_id(0) * 4;

  float sum = 0;
  for (int c = first; c < x.columns; c += GROUP * 4) sum += sum4(load4(x, row, c));
  const float mean = group_sum(sum, room) / x.columns;

  float squares = 0;
  for (int c = first; c < x.columns; c += GROUP * 4) {
    const int4 inside = c + (int4)(0, 1, 2, 3) < x.columns;
    const float4 centred = select((float4)0, load4(x, row, c) - mean, inside);
    squares = add_dot(squares, centred, centred);
  }
  const float scale = rsqrt(group_sum(squares, room) / x.columns + epsilon);

  for (int c = first; c < x.columns; c += GROUP * 4) {
    const float4 normal = (load4(x, row, c) - mean) * scale;
    store4(OPEN(out), row, c, normal * load4(OPEN(gain), 0, c) + load4(OPEN(bias), 0, c));
  }
}
