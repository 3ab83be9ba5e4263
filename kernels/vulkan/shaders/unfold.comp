// out[clip, t, tap, c] = x[clip, t * stride + tap - taps / 2, c], zeros past the ends.
// A thread owns one octet of channels.
#version 450
#include "tensor.glsl"

INPUT(x, 0)
OUTPUT(result, 1)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint octets, x_offset, result_offset, input_rows, output_rows, channels, taps, stride;
};

void main() {
  const uint index = GROUP * THREADS + THREAD;
  if (index >= octets) return;
  const uint line = index / divide_up(channels, 8), channel = index % divide_up(channels, 8) * 8;
  const uint row = line / taps;
  const uint source = row % output_rows * stride + line % taps - taps / 2;
  const int left = remaining(channels, channel);
  const uint at = x_offset + (row / output_rows * input_rows + source) * channels + channel;
  write8_result(result_offset + line * channels + channel, 1, left,
                read8_x(at, 1, source < input_rows ? left : 0));
}
