// out[clip, t, bin] = log10(max(filters[bin] . |DFT(taper * frame t)|^2, lowest)).
//
// A group takes eight frames, side by side in a float8, and writes their largest result to
// `peaks`. The transform is the plain sum, a work-item to a frequency, which is cheap at this size.

#define MAX_LENGTH 512

DEFINE_REDUCTION(group_max, float, fmax)

// Mirrors an index about the first and last samples.
INLINE int reflect(int index, int size) {
  const int period = max(2 * size - 2, 1);
  const int folded = abs(index) % period;
  return folded < size ? folded : period - folded;
}

KERNEL spectrum(INPUT(samples), INPUT(taper), INPUT(filters), TENSOR(out), global float* peaks,
                int hop, float lowest) {
  local float8 frames[MAX_LENGTH];
  local float2 turns[MAX_LENGTH];
  local float8 power[MAX_LENGTH / 2 + 1];
  local float room[REDUCTION_ROOM];
  const Tensor samples = OPEN(samples);
  const Tensor taper = OPEN(taper);
  const Tensor filters = OPEN(filters);
  const int length = taper.columns;
  const int item = get_local_id(0);
  const uint blocks = (out_view.shape[2] + 7) / 8;
  const int clip = get_group_id(0) / blocks;
  const int first = get_group_id(0) % blocks * 8;
  const Tensor out = nth_plane(OPEN(out), clip);

  for (int i = item; i < length * 8; i += GROUP) {
    const int frame = min(first + i % 8, out.rows - 1);
    const int sample = reflect(frame * hop + i / 8 - length / 2, samples.columns);
    ((local float*)frames)[i] =
        load_at(samples, index_of(samples, clip, sample)) * load_at(taper, taper.offset + i / 8);
  }
  for (int i = item; i < length; i += GROUP) {
    // Whole quarter turns are taken out exactly, so that the angle is rounded while it is small.
    const int quarter = (8 * i + length) / (2 * length);
    const float angle = (float)(4 * i - quarter * length) / (2 * length);
    const float2 turn = (float2)(cospi(angle), sinpi(angle)) * (quarter & 2 ? -1.0f : 1.0f);
    turns[i] = quarter & 1 ? (float2)(-turn.y, turn.x) : turn;
  }
  BARRIER();

  for (int frequency = item; frequency <= length / 2; frequency += GROUP) {
    float8 real = 0;
    float8 imaginary = 0;
    for (int i = 0, turn = 0; i < length; ++i) {
      real += frames[i] * turns[turn].x;
      imaginary += frames[i] * turns[turn].y;
      turn += turn + frequency < length ? frequency : frequency - length;
    }
    power[frequency] = real * real + imaginary * imaginary;
  }
  BARRIER();

  float peak = -INFINITY;
  for (int i = item; i < out.columns * 8; i += GROUP) {
    float sum = 0;
    for (int frequency = 0; frequency <= length / 2; ++frequency) {
      sum += load_at(filters, index_of(filters, i / 8, frequency)) *
             ((const local float*)power)[frequency * 8 + i % 8];
    }
    const float level = log10(fmax(sum, lowest));
    if (first + i % 8 < out.rows) store_at(out, index_of(out, first + i % 8, i / 8), level);
    peak = fmax(peak, level);
  }
  peak = group_max(peak, room);
  if (item == 0) peaks[get_group_id(0)] = peak;
}
