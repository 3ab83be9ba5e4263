// Moves [clips, heads, frames, 64] to or from the slots of a rounded memory, where a value is
// level * peak / 127. Eight neighbouring threads take a head's frame, which has one peak.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tensor.glsl"

layout(constant_id = 5) const bool STORING = true;

OUTPUT(values, 0)
OUTPUT(levels, 1)
OUTPUT(peaks, 2)
INDICES(slots, 3)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint clips, heads, frames, slots_offset;
  View values_view, levels_view, peaks_view;
};

shared uint magnitudes[THREADS];

// Magnitudes are compared as bits, so that a NaN is the largest and spoils the peak.
float peak_among_eight(Octet x) {
  uint peak = 0;
  UNROLLED(c, 8) peak = max(peak, floatBitsToUint(x[c / 4][c % 4]) & 0x7fffffffu);
  magnitudes[THREAD] = peak;
  barrier();
  UNROLLED(i, 8) peak = max(peak, magnitudes[THREAD / 8 * 8 + i]);
  return uintBitsToFloat(peak);
}

void main() {
  const uint number = GROUP * (THREADS / 8) + THREAD / 8, octet = THREAD % 8;
  const uint frame = number % frames, head = number / frames % heads, clip = number / frames / heads;
  const int slot = clip < clips ? slots[slots_offset + clip] : -1;
  const uint value = place(values_view, uvec4(clip, head, frame, octet * 8));
  const uint pair = place(levels_view, uvec4(slot, head, frame, octet * 2)) / 2;
  const uint peak_place = place(peaks_view, uvec4(slot, head, frame, 0));
  if (STORING) {
    Octet x = read8_values(value, 1, slot < 0 ? 0 : 8);
    const float peak = peak_among_eight(x);
    if (slot < 0) return;
    x *= peak > 0 ? 1 / peak : 0;
    levels_pairs[pair] = uvec2(packSnorm4x8(x[0]), packSnorm4x8(x[1]));
    if (octet == 0) write1_peaks(peak_place, peak);
  } else if (clip < clips) {
    Octet x = Octet(0);
    if (slot >= 0) {
      const uvec2 levels = levels_pairs[pair];
      x = Octet(unpackSnorm4x8(levels.x), unpackSnorm4x8(levels.y)) * read1_peaks(peak_place);
    }
    write8_values(value, 1, 8, x);
  }
}
