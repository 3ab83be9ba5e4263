// out[r] = table[indices[r] - first_row] + add[r], with zeros for a row outside the table, which
// may be panels. A work-item takes one quad.

KERNEL gather(INPUT(table), INPUT(indices), TENSOR(add), TENSOR(out), int first_row) {
  const Tensor table = OPEN(table);
  const Tensor add = OPEN(add);
  const Tensor out = OPEN(out);
  if (get_global_id(0) >= quads_in(out)) return;
  const int4 at = locate(out, get_global_id(0));
  const int index = word(OPEN(indices), at.z);
  float4 values = 0;
  if (index >= first_row && index - first_row < table.rows) {
    values = load4(table, index - first_row, at.w);
  }
  if (add.type != ABSENT) values += load4(add, at.z, at.w);
  store4(out, at.z, at.w, values);
}
