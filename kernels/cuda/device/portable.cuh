// Portable kernels as CUDA C++: the kernel NAME becomes portable_NAME. A thread takes a packet of
// eight columns, which packets.cuh moves.
#pragma once

#include "cuda/device/packets.cuh"
#include "portable_kernels.h"

namespace harken::kernels::cuda::prelude {

using Index = int64_t;
using Input = View;
using Output = View;
using Indices = View;
struct InOut : View {};

struct Packet {
  float lane[portable_width];
};

#define PORTABLE INLINE
#define FOR_LANES(i, at) _Pragma("unroll") for (int i = 0; i < portable_width; ++i)

INLINE bool present(const View& view) { return view.data != nullptr; }
INLINE Index index_at(const Indices& indices, Index i) {
  return static_cast<const int32_t*>(indices.data)[i];
}
INLINE float rounded_product(float a, float b) { return __fmul_rn(a, b); }
INLINE Packet zeros(const Place& /*at*/) { return {}; }

INLINE Packet load(const View& view, const Place& at) {
  Packet packet;
  read(view, at.in(view), at.count, packet.lane);
  return packet;
}

INLINE void store(const View& view, const Place& at, const Packet& packet) {
  write(view, at.in(view), at.count, packet.lane);
}

INLINE Packet load_repeated(const Pattern& pattern, const Place& at) {
  const View& view = pattern.view;
  const Index row =
      offset_of(view, modulo(at.outer, pattern.shape[0]), modulo(at.inner, pattern.shape[1]),
                modulo(at.row, pattern.shape[2]), 0);
  const Index columns = pattern.shape[3].value;
  Index column = modulo(at.column, pattern.shape[3]);
  Packet packet;
  if (!view.half && columns % 4 == 0 && is_packet<4>(view, row, 4)) {
    // Two aligned runs of four f32, of which the second may start the row again.
    float fours[2][4];
    load_packet(view, row + column, fours[0]);
    load_packet(view, row + (column + 4 == columns ? 0 : column + 4), fours[1]);
    FOR_LANES(i, at) packet.lane[i] = fours[i / 4][i % 4];
  } else if (columns == 1) {
    const float value = cuda::load(view, row);
    FOR_LANES(i, at) packet.lane[i] = value;
  } else if (column + portable_width <= columns) {
    read(view, row + column * view.strides[3], portable_width, packet.lane);
  } else {
    FOR_LANES(i, at) {
      packet.lane[i] = cuda::load(view, row + column * view.strides[3]);
      if (++column == columns) column = 0;
    }
  }
  return packet;
}

INLINE Packet load_row(const Table& table, Index row, Place at) {
  at.row = row;
  if (present(table.view)) return load(table.view, at);
  Packet packet;
  load_weights(table.weights, row, at.column, packet.lane);
  return packet;
}

INLINE Packet activate(Activation activation, Packet packet, const Place& /*at*/) {
  if (activation == Activation::none) return packet;
  FOR_LANES(i, at) packet.lane[i] = cuda::activate(activation, packet.lane[i]);
  return packet;
}

#include "portable_kernels.inc"

// Asks for what is updated in place before the other operands are read, so that the waits overlap.
INLINE void ask_for(const InOut& x, const Place& at) {
  prefetch(static_cast<const uint8_t*>(x.data) + at.in(x) * (x.half ? 2 : 4));
}
template <typename Other>
INLINE void ask_for(const Other& /*other*/, const Place& /*at*/) {}

// Blocks that run together lie gridDim.y apart, where they find the same part of a large pattern.
INLINE uint64_t interleaved_index() {
  return (uint64_t{blockIdx.x} * gridDim.y + blockIdx.y) * blockDim.x + threadIdx.x;
}

// The host lays out the parameters in the same way, in `lower`.
#define FIELD(type, name, slot) alignas(8) type name;
#define ASK(type, name, slot) ask_for(p.name, at);
#define PASS(type, name, slot) , p.name
#define SIGNATURE(kernel, bounds) \
  struct Parameters_##kernel {    \
    Extent extent;                \
    PARAMETERS_OF_##kernel(FIELD) \
  };                              \
  KERNEL bounds portable_##kernel(const __grid_constant__ Parameters_##kernel p)
#define ENTRY(kernel)                                                       \
  SIGNATURE(kernel, __launch_bounds__(plain_threads, 3)) {                  \
    begin_kernel();                                                         \
    const Place at = locate<portable_width>(p.extent, interleaved_index()); \
    if (at.count == 0) return;                                              \
    PARAMETERS_OF_##kernel(ASK) kernel(at PARAMETERS_OF_##kernel(PASS));    \
  }
PORTABLE_KERNELS(ENTRY)

// What group kernels have besides.
using Words = View;
using Results = View;
struct Group {
  int index, thread, threads;
};

#define LANES portable_width
#define UNROLL _Pragma("unroll")
#define MINUS_INFINITY (-INFINITY)
#define SHARED(i) reinterpret_cast<float*>(dynamic_shared())[i]
#define BARRIER __syncthreads
#define word_at(t, i) static_cast<int*>(t.data)[i]
#define set_word(t, i, word) word_at(t, i) = (word)
#define float_of __int_as_float
#define bits_of __float_as_int
#define REDUCTION(name, Type, combine)                                                     \
  INLINE Type name(Group group, Type value) {                                              \
    __shared__ Type of_warp[warp_size];                                                    \
    for (int d = 1; d < warp_size; d *= 2) {                                               \
      const Type other = __shfl_xor_sync(all_lanes, value, d);                             \
      value = combine(value, other);                                                       \
    }                                                                                      \
    __syncthreads();                                                                       \
    if (lane_index() == 0) of_warp[group.thread / warp_size] = value;                      \
    __syncthreads();                                                                       \
    value = of_warp[0];                                                                    \
    for (int warp = 1; warp < warp_count(); ++warp) value = combine(value, of_warp[warp]); \
    return value;                                                                          \
  }
#define GROUP_ENTRY(kernel)                                                                      \
  SIGNATURE(kernel, ) {                                                                          \
    begin_kernel();                                                                              \
    kernel(                                                                                      \
        Group{int(blockIdx.x), int(threadIdx.x), int(blockDim.x)} PARAMETERS_OF_##kernel(PASS)); \
  }
#include "gpu/group.inc"

// Here ITEMS is fixed when the kernel is compiled. A norm may keep any number of packets, and the
// host gives a block 16 frames or queries wherever there are 64 KiB of shared memory.
namespace normalising {
constexpr int ITEMS = 2;
#include "gpu/layer_norm.kernel"
GROUP_ENTRY(layer_norm)
}  // namespace normalising
namespace transforming {
constexpr int ITEMS = 16;
#include "gpu/log_power.kernel"
GROUP_ENTRY(log_power)
#include "gpu/relative_attention.kernel"
GROUP_ENTRY(relative_attention)
}  // namespace transforming
#include "gpu/clamp_levels.kernel"
GROUP_ENTRY(clamp_levels)
namespace banding {
#include "gpu/filter_bands.kernel"
GROUP_ENTRY(filter_bands)
}  // namespace banding

}  // namespace harken::kernels::cuda::prelude
