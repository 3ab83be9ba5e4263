// to[indices[i]] = from[i] along the outermost axis, skipping negative indices, and the same for
// an optional second pair of that shape. A work-item takes one quad.

INLINE void move(Tensor from, Tensor to, int4 at, int index) {
  store4(plane(to, index, at.y), at.z, at.w, load4(plane(from, at.x, at.y), at.z, at.w));
}

KERNEL scatter(INPUT(indices), INPUT(from), TENSOR(to), INPUT(second_from), TENSOR(second_to)) {
  const Tensor from = OPEN(from);
  const Tensor second_from = OPEN(second_from);
  if (get_global_id(0) >= quads_in(from)) return;
  const int4 at = locate(from, get_global_id(0));
  const int index = word(OPEN(indices), at.x);
  if (index < 0) return;
  move(from, OPEN(to), at, index);
  if (second_from.type != ABSENT) move(second_from, OPEN(second_to), at, index);
}
