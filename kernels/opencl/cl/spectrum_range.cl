// x = max(x, the clip's peak - range) * scale + shift, for x [clips, elements] and `count` partial
// peaks a clip. `parts` groups share each clip.

DEFINE_REDUCTION(group_max, float, fmax)

KERNEL spectrum_range(TENSOR(x), const global float* peaks, int count, int parts, float range,
                      float scale, float shift) {
  local float room[REDUCTION_ROOM];
  const Tensor x = OPEN(x);
  const int clip = get_group_id(0) / parts;
  const int item = get_local_id(0);

  float peak = -INFINITY;
  for (int i = item; i < count; i += GROUP) peak = fmax(peak, peaks[clip * count + i]);
  const float lowest = group_max(peak, room) - range;

  for (int i = get_group_id(0) % parts * GROUP + item; i < x.columns; i += parts * GROUP) {
    const int index = index_of(x, clip, i);
    store_at(x, index, fmax(load_at(x, index), lowest) * scale + shift);
  }
}
