// The logarithm of each frame's filtered power spectrum, in two launches.
//
// In the first a work-group owns four frames, side by side in a vec4: it tapers them, takes a
// direct Fourier transform, applies the filters and raises the clip's maximum. The second clamps
// and scales.
#version 450
#include "tensor.glsl"
#include "reduce.glsl"

layout(constant_id = 5) const bool FINISHING = false;

INPUT(samples, 0)
INPUT(taper, 1)
INPUT(filters, 2)
OUTPUT(result, 3)
layout(binding = 4) buffer Peaks { uint peaks[]; };  // Each clip's maximum, ordered; from zero.

layout(push_constant) uniform Parameters {
  uint first_group;
  uint samples_offset, taper_offset, filters_offset, result_offset;
  uint sample_count, frames, window, hop, bins;
  float power_floor, range, scale, shift;
};

const uint MAX_WINDOW = 512;

shared vec4 signal[MAX_WINDOW];  // Later the power spectrum.
shared vec2 turns[MAX_WINDOW];

REDUCTION(group_max, float, max)

// The cosine and sine of i / window of a turn. Vulkan promises only 11 bits of its own.
vec2 turn(uint i) {
  const uint quarter = (4 * i + window / 2) / window;
  const float x = 1.57079633 * float(int(4 * i - quarter * window)) / float(window);
  const float s = x * x;
  const vec2 near =
      vec2(1 + s * (-1.0 / 2 + s * (1.0 / 24 + s * (-1.0 / 720 + s * (1.0 / 40320 - s / 3628800)))),
           x + x * s * (-1.0 / 6 + s * (1.0 / 120 + s * (-1.0 / 5040 + s / 362880))));
  const vec2 turned = quarter % 2 == 0 ? near : vec2(-near.y, near.x);
  return quarter % 4 < 2 ? turned : -turned;
}

float reflected_sample(uint clip, int at) {
  const uint period = max(2 * sample_count - 2, 1);
  const uint folded = uint(abs(at)) % period;
  return read1_samples(samples_offset + clip * sample_count + min(folded, period - folded));
}

vec4 power_at(uint frequency) {
  vec4 real = vec4(0), imaginary = vec4(0);
  uint angle = 0;
  for (uint i = 0; i < window; ++i) {
    real += signal[i] * turns[angle].x;
    imaginary += signal[i] * turns[angle].y;
    angle += frequency;
    if (angle >= window) angle -= window;
  }
  return real * real + imaginary * imaginary;
}

void transform(uint clip, uint first_frame) {
  for (uint i = THREAD; i < window; i += THREADS) {
    vec4 four;
    UNROLLED(f, 4)
      four[f] =
          reflected_sample(clip, int(min(first_frame + f, frames - 1) * hop + i - window / 2));
    signal[i] = four * read1_taper(taper_offset + i);
    turns[i] = turn(i);
  }
  barrier();
  const uint frequencies = window / 2 + 1;
  vec4 powers[3];  // THREADS is 128.
  UNROLLED(i, 3) if (THREAD + i * THREADS < frequencies) powers[i] = power_at(THREAD + i * THREADS);
  barrier();
  UNROLLED(i, 3) if (THREAD + i * THREADS < frequencies) signal[THREAD + i * THREADS] = powers[i];
  barrier();
  float peak = MINUS_INFINITY;
  for (uint bin = THREAD; bin < bins; bin += THREADS) {
    vec4 power = vec4(0);
    for (uint i = 0; i < frequencies; ++i)
      power += signal[i] * read1_filters(filters_offset + bin * frequencies + i);
    const vec4 level = log2(max(power, power_floor)) * 0.301029996;
    peak = max(peak, largest_of(level));
    UNROLLED(f, 4) if (first_frame + f < frames) {
      write1_result(result_offset + (clip * frames + first_frame + f) * bins + bin, level[f]);
    }
  }
  peak = group_max(peak);
  if (THREAD == 0) atomicMax(peaks[clip], ordered(peak));
}

void finish(uint clip, uint first_frame) {
  const float least = unordered(peaks[clip]) - range;
  const uint first = result_offset + (clip * frames + first_frame) * bins;
  for (uint i = THREAD; i < min(frames - first_frame, 4) * bins; i += THREADS) {
    write1_result(first + i, max(read1_result(first + i), least) * scale + shift);
  }
}

void main() {
  const uint fours = divide_up(frames, 4);
  if (FINISHING) finish(GROUP / fours, GROUP % fours * 4);
  else transform(GROUP / fours, GROUP % fours * 4);
}
