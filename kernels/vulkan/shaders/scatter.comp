// to[indices[i]] = from[i] along the outermost axis. A thread owns one octet.
#version 450
#include "tensor.glsl"

INPUT(from, 0)
INDICES(indices, 1)
OUTPUT(to, 2)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint octets;
  uint shape[4];
  View from_view, to_view;
  uint indices_offset;
};

void main() {
  const uint index = GROUP * THREADS + THREAD;
  if (index >= octets) return;
  const uint row = index / (shape[3] / 8);
  const uvec4 at = uvec4(row / shape[2] / shape[1], row / shape[2] % shape[1], row % shape[2],
                         index % (shape[3] / 8) * 8);
  const int target = indices[indices_offset + at.x];
  const Octet octet = read8_from(place(from_view, at), 1, 8);
  if (target >= 0) write8_to(place(to_view, uvec4(target, at.yzw)), 1, 8, octet);
}
