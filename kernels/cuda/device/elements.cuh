// Reading and writing elements whose type and layout are known only at run time.
#pragma once

#include "cuda/device/ptx.cuh"

namespace harken::kernels::cuda {

INLINE uint64_t thread_index() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

INLINE int64_t offset_of(const View& view, int64_t outer, int64_t inner, int64_t row,
                         int64_t column) {
  return outer * view.strides[0] + inner * view.strides[1] + row * view.strides[2] +
         column * view.strides[3];
}

template <typename T>
INLINE T* row_of(const View& view, int64_t row) {
  return static_cast<T*>(view.data) + row * view.strides[2];
}

INLINE float load(const View& view, int64_t at) {
  return view.half ? __half2float(static_cast<const __half*>(view.data)[at])
                   : static_cast<const float*>(view.data)[at];
}

INLINE void store(const View& view, int64_t at, float value) {
  if (view.half) {
    static_cast<__half*>(view.data)[at] = __float2half_rn(value);
  } else {
    static_cast<float*>(view.data)[at] = value;
  }
}

// `Width` neighbours, aligned to their joint size or to 16 bytes.
template <typename T, int Width>
struct alignas(sizeof(T) * Width < 16 ? sizeof(T) * Width : 16) Packet {
  T values[Width];
};

template <typename T, int Width>
INLINE void load_packet(const T* from, float (&to)[Width]) {
  const auto packet = *reinterpret_cast<const Packet<T, Width>*>(from);
#pragma unroll
  for (int i = 0; i < Width; ++i) to[i] = static_cast<float>(packet.values[i]);
}

template <typename T, int Width>
INLINE void store_packet(T* to, const float (&from)[Width]) {
  Packet<T, Width> packet;
#pragma unroll
  for (int i = 0; i < Width; ++i) packet.values[i] = static_cast<T>(from[i]);
  *reinterpret_cast<Packet<T, Width>*>(to) = packet;
}

template <int Width>
INLINE void load_packet(const View& view, int64_t at, float (&to)[Width]) {
  if (view.half) {
    load_packet(static_cast<const __half*>(view.data) + at, to);
  } else {
    load_packet(static_cast<const float*>(view.data) + at, to);
  }
}

template <int Width>
INLINE void store_packet(const View& view, int64_t at, const float (&from)[Width]) {
  if (view.half) {
    store_packet(static_cast<__half*>(view.data) + at, from);
  } else {
    store_packet(static_cast<float*>(view.data) + at, from);
  }
}

// The scale and the offset of a quantised weight.
INLINE float2 terms_of(const Weights& weights, int64_t row, int column) {
  if (weights.row_terms != nullptr) return reinterpret_cast<const float2*>(weights.row_terms)[row];
  return unpack_halves(weights.group_terms[row * weights.groups + (column >> weights.group_shift)]);
}

INLINE float weight_at(const Weights& weights, int64_t row, int column) {
  const uint8_t* bytes = weights.data + row * weights.pitch;
  if (weights.format == WeightFormat::f32) return reinterpret_cast<const float*>(bytes)[column];
  if (weights.format == WeightFormat::f16) return reinterpret_cast<const __half*>(bytes)[column];
  const int q = weights.format == WeightFormat::int8 ? static_cast<int8_t>(bytes[column])
                                                     : bytes[column / 2] >> (column % 2 * 4) & 15;
  const float2 terms = terms_of(weights, row, column);
  return __fadd_rn(__fmul_rn(q, terms.x), terms.y);
}

// Eight weights from a column that is a multiple of 8.
INLINE void load_weights(const Weights& weights, int64_t row, int column, float (&to)[8]) {
  const uint8_t* bytes = weights.data + row * weights.pitch;
  if (weights.format == WeightFormat::f32) {
    return load_packet(reinterpret_cast<const float*>(bytes) + column, to);
  }
  if (weights.format == WeightFormat::f16) {
    return load_packet(reinterpret_cast<const __half*>(bytes) + column, to);
  }
  const float2 terms = terms_of(weights, row, column);
  if (weights.format == WeightFormat::int8) {
    load_packet(reinterpret_cast<const int8_t*>(bytes) + column, to);
  } else {
    const uint32_t word = reinterpret_cast<const uint32_t*>(bytes)[column / 8];
#pragma unroll
    for (int i = 0; i < 8; ++i) to[i] = word >> (4 * i) & 15;
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) to[i] = fmaf(to[i], terms.x, terms.y);
}

// Any activation but GELU.
INLINE float gate(Activation activation, float x) {
  if (activation == Activation::relu) return x < 0 ? 0 : x;
  return __fdividef(activation == Activation::silu ? x : 1, 1 + fast_exp2(-1.44269504F * x));
}

INLINE float activate(Activation activation, float x) {
  if (activation == Activation::none) return x;
  return activation == Activation::gelu ? 0.5F * x * (1 + erff(x * 0.70710678F))
                                        : gate(activation, x);
}

// Within 6e-7 of the exact GELU. The polynomial is a minimax fit to the base-2 logarithm of the
// normal distribution's tail, and falls for ever, so it needs no clamp.
INLINE float quick_gelu(float x) {
  const float size = fabsf(x);
  float tail = fmaf(-0.000487598745F, size, 0.00719414642F);
  tail = fmaf(tail, size, -0.0521310081F);
  tail = fmaf(tail, size, -0.459620851F);
  tail = fmaf(tail, size, -1.1509819F);
  tail = fmaf(tail, size, -1.00000514F);
  return fmaf(-size, fast_exp2(tail), fmaxf(x, 0));
}

}  // namespace harken::kernels::cuda
