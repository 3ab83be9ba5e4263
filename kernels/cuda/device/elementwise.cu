// Operations that visit each element once, on tensors of any strides.
//
// A thread takes a packet of four or eight neighbouring columns. A packet that is whole,
// contiguous and aligned moves in wide accesses, and any other an element at a time.
#include "cuda/device/elements.cuh"

namespace harken::kernels::cuda {
namespace {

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

template <int Width>
INLINE void add_from(const View& view, int64_t at, int count, float (&to)[Width]) {
  if (view.data == nullptr) return;
  float term[Width];
  read(view, at, count, term);
#pragma unroll
  for (int i = 0; i < Width; ++i) to[i] += term[i];
}

// The eight values of a pattern that belong to a place.
class PatternPacket {
 public:
  INLINE PatternPacket(const Pattern& pattern, const Place& place)
      : view_(pattern.view),
        row_(offset_of(view_, modulo(place.outer, pattern.shape[0]),
                       modulo(place.inner, pattern.shape[1]), modulo(place.row, pattern.shape[2]),
                       0)),
        column_(modulo(place.column, pattern.shape[3])),
        columns_(pattern.shape[3].value) {}

  // Whether they are two aligned runs of four f32.
  INLINE bool in_fours() const {
    return !view_.half && columns_ % 4 == 0 && is_packet<4>(view_, row_, 4);
  }

  INLINE void read_fours(float (&to)[8]) const {
    const float* row = static_cast<const float*>(view_.data) + row_;
    float halves[2][4];
    load_packet(row + column_, halves[0]);
    load_packet(row + (column_ + 4 == columns_ ? 0 : column_ + 4), halves[1]);
#pragma unroll
    for (int i = 0; i < 8; ++i) to[i] = halves[i / 4][i % 4];
  }

  INLINE void read_any(float (&to)[8]) const {
    if (columns_ == 1) {
      const float value = load(view_, row_);
#pragma unroll
      for (float& copy : to) copy = value;
      return;
    }
    if (column_ + 8 <= columns_) return read(view_, row_ + column_ * view_.strides[3], 8, to);
    int64_t column = column_;
#pragma unroll
    for (float& value : to) {
      value = load(view_, row_ + column * view_.strides[3]);
      if (++column == columns_) column = 0;
    }
  }

 private:
  const View& view_;
  int64_t row_, column_, columns_;
};

template <int Width>
INLINE void copy(const CopyParameters& p) {
  begin_kernel();
  Place place = locate<Width>(p.extent);
  if (place.count == 0) return;
  const View& from = p.from[blockIdx.y];
  const View& to = p.to[blockIdx.y];
  const int64_t target = p.indices != nullptr ? p.indices[place.outer] : place.outer;
  float values[Width];
  read(from, place.in(from), place.count, values);
  place.outer = target;
  if (target >= 0) write(to, place.in(to), place.count, values);
}

// Blocks that run together lie gridDim.y apart, where they find the same part of a large pattern.
INLINE uint64_t interleaved_index() {
  return (uint64_t{blockIdx.x} * gridDim.y + blockIdx.y) * blockDim.x + threadIdx.x;
}

// Asks for x before the patterns are read, so that the two waits overlap.
INLINE void prefetch_element(const View& view, int64_t at) {
  prefetch(static_cast<const uint8_t*>(view.data) + at * (view.half ? 2 : 4));
}

}  // namespace

KERNEL copy_f32(const __grid_constant__ CopyParameters p) { copy<4>(p); }
KERNEL copy_f16(const __grid_constant__ CopyParameters p) { copy<8>(p); }

KERNEL add_repeat(const __grid_constant__ RepeatParameters p) {
  begin_kernel();
  const Place place = locate<8>(p.extent, interleaved_index());
  if (place.count == 0) return;
  const int64_t at = place.in(p.x);
  prefetch_element(p.x, at);
  float values[8];
  const PatternPacket pattern(p.add, place);
  pattern.in_fours() ? pattern.read_fours(values) : pattern.read_any(values);
  add_from(p.residual, place.in(p.residual), place.count, values);
  add_from(p.x, at, place.count, values);
#pragma unroll
  for (float& value : values) value *= p.scale;
  if (p.gelu) {
#pragma unroll
    for (float& value : values) value = gelu(value);
  }
  write(p.x, at, place.count, values);
}

KERNEL fma_repeat(const __grid_constant__ RepeatParameters p) {
  begin_kernel();
  const Place place = locate<8>(p.extent, interleaved_index());
  if (place.count == 0) return;
  const int64_t at = place.in(p.x);
  prefetch_element(p.x, at);
  float values[8], mul[8], add[8];
  const PatternPacket factors(p.mul, place), terms(p.add, place);
  if (factors.in_fours() && terms.in_fours()) {
    factors.read_fours(mul);
    terms.read_fours(add);
  } else {
    factors.read_any(mul);
    terms.read_any(add);
  }
  read(p.x, at, place.count, values);
#pragma unroll
  for (int i = 0; i < 8; ++i) values[i] = __fadd_rn(__fmul_rn(values[i], mul[i]), add[i]);
  write(p.x, at, place.count, values);
}

// A copy whose source is contiguous down its columns. A block turns a 32 by 32 tile in shared
// memory, and the extent's `per_row` counts tiles.
KERNEL transpose(const __grid_constant__ CopyParameters p) {
  __shared__ float tile[warp_size][warp_size + 1];
  begin_kernel();
  const int64_t rows = p.extent.rows.value;
  const int64_t row_tiles = (rows + warp_size - 1) / warp_size;
  uint64_t index = blockIdx.x;
  const int64_t column = divide(index, p.extent.per_row) * warp_size;
  const int64_t row = index % row_tiles * warp_size;
  index /= row_tiles;
  const int64_t inner = divide(index, p.extent.planes);
  const int lane = lane_index();
  for (int i = warp_index(); i < warp_size; i += plain_threads / warp_size) {
    if (row + lane < rows && column + i < p.extent.columns) {
      tile[i][lane] = load(p.from[0], offset_of(p.from[0], index, inner, row + lane, column + i));
    }
  }
  __syncthreads();
  for (int i = warp_index(); i < warp_size; i += plain_threads / warp_size) {
    if (row + i < rows && column + lane < p.extent.columns) {
      store(p.to[0], offset_of(p.to[0], index, inner, row + i, column + lane), tile[lane][i]);
    }
  }
}

KERNEL unfold(const __grid_constant__ UnfoldParameters p) {
  begin_kernel();
  const Place place = locate<8>(p.extent);
  if (place.count == 0) return;
  const auto taps = static_cast<int64_t>(p.extent.rows.value);
  const int64_t source = place.inner * p.stride + place.row - taps / 2;
  float values[8] = {};
  if (source >= 0 && source < p.length) {
    read(p.x, offset_of(p.x, 0, place.outer, source, place.column), place.count, values);
  }
  write(p.out, place.in(p.out), place.count, values);
}

// Ends a product whose kernel split the depth, or could not take its epilogue.
KERNEL finish_product(const __grid_constant__ FinishParameters p) {
  begin_kernel();
  const Place place = locate<4>(p.extent);
  if (place.count == 0) return;
  float values[4] = {};
  for (int part = 0; part < p.parts; ++part) {
    add_from(p.sums, place.in(p.sums) + part * p.part_stride, place.count, values);
  }
  add_from(p.bias, place.in(p.bias), place.count, values);
  if (p.gelu) {
#pragma unroll
    for (float& value : values) value = gelu(value);
  }
  add_from(p.add, place.in(p.add), place.count, values);
  write(p.out, place.in(p.out), place.count, values);
}

KERNEL gather(const __grid_constant__ GatherParameters p) {
  begin_kernel();
  const int64_t row = thread_index() / p.columns;
  const int64_t column = thread_index() % p.columns;
  if (row >= p.rows) return;
  const int64_t index = p.indices[row] - p.first_row;
  float value = 0;
  if (index >= 0 && index < p.table_rows) {
    value = p.table.data != nullptr ? load(p.table, index * p.table.strides[2] + column)
                                    : weight_at(p.weights, index, column);
  }
  if (p.add.data != nullptr) value += load(p.add, row * p.add.strides[2] + column);
  store(p.out, row * p.out.strides[2] + column, value);
}

// Decodes a band of weights to dense f16.
KERNEL expand(const __grid_constant__ ExpandParameters p) {
  begin_kernel();
  const uint32_t index = thread_index();
  const uint32_t per_row = p.columns / 8;
  if (index / per_row >= p.rows) return;
  float values[8];
  load_weights(p.weights, p.first_row + index / per_row, index % per_row * 8, values);
  store_packet(reinterpret_cast<__half*>(p.out) + int64_t{index} * 8, values);
}

// Holds the stream while the host queues kernels to be timed, so that they run back to back.
KERNEL hold_stream(const int64_t cycles) {
  const int64_t start = clock64();
  while (clock64() - start < cycles) __nanosleep(1000);
}

}  // namespace harken::kernels::cuda
