// Packets: four or eight neighbouring columns of a tensor of any strides, one for each thread.
// A packet that is whole, contiguous and aligned moves in wide accesses, and any other an element
// at a time.
#pragma once

#include "cuda/device/elements.cuh"

namespace harken::kernels::cuda {

// Leaves the quotient in `number` and returns the remainder.
INLINE uint64_t divide(uint64_t& number, const Divisor& by) {
  if (by.value == 1) return 0;
  const uint64_t quotient = __umul64hi(number, by.inverse);
  const uint64_t rest = number - quotient * by.value;
  const bool short_by_one = rest >= by.value;
  number = quotient + short_by_one;
  return short_by_one ? rest - by.value : rest;
}

INLINE int64_t modulo(uint64_t number, const Divisor& by) {
  return number < by.value ? number : divide(number, by);
}

struct Place {
  int64_t outer, inner, row, column;
  int count;  // Of columns; 0 for a thread past the end.

  INLINE int64_t in(const View& view) const { return offset_of(view, outer, inner, row, column); }
};

template <int Width>
INLINE Place locate(const Extent& extent, uint64_t index = thread_index()) {
  if (index >= extent.packets) return {};
  Place place;
  place.column = divide(index, extent.per_row) * Width;
  place.row = divide(index, extent.rows);
  place.inner = divide(index, extent.planes);
  place.outer = index;
  place.count = min(extent.columns - place.column, int64_t{Width});
  return place;
}

template <int Width>
INLINE bool is_packet(const View& view, int64_t at, int count) {
  const auto address = reinterpret_cast<uint64_t>(view.data) + at * (view.half ? 2 : 4);
  return count == Width && view.strides[3] == 1 && address % (view.half ? 2 * Width : 16) == 0;
}

template <int Width>
INLINE void read(const View& view, int64_t at, int count, float (&to)[Width]) {
  if (is_packet<Width>(view, at, count)) return load_packet(view, at, to);
#pragma unroll
  for (int i = 0; i < Width; ++i) to[i] = i < count ? load(view, at + i * view.strides[3]) : 0;
}

template <int Width>
INLINE void write(const View& view, int64_t at, int count, const float (&from)[Width]) {
  if (is_packet<Width>(view, at, count)) return store_packet(view, at, from);
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    if (i < count) store(view, at + i * view.strides[3], from[i]);
  }
}

}  // namespace harken::kernels::cuda
