// Intel's Advanced Matrix Extensions: eight tile registers, here always of 16 rows of 64 bytes.
//
// These are assembly because GCC's intrinsics do not tell the compiler what memory they touch.
#pragma once

#include "cpu/amx.h"
#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER::amx {

inline constexpr int row_bytes = 64;
inline constexpr int tile_bytes = amx_rows * row_bytes;

// Fetches a cache line in order to write to it.
HWY_INLINE void own_line(const void* line) { asm volatile("prefetchw (%0)" : : "r"(line)); }

// The registers are ours while this lives. Other code on the thread may shape them otherwise.
struct Session {
  HWY_INLINE Session() {
    static constexpr struct {
      uint8_t palette[16] = {1};
      uint16_t bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    } shapes;
    asm volatile("ldtilecfg %0" : : "m"(shapes));
  }
  Session(const Session&) = delete;
  HWY_INLINE ~Session() { asm volatile("tilerelease"); }
};

template <int Tile>
HWY_INLINE void clear() {
  asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
}

template <int Tile>
HWY_INLINE void load(const void* from, int64_t stride = row_bytes) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(Tile) : "memory");
}

// For data that will not be used again soon, and should not displace any that will.
template <int Tile>
HWY_INLINE void stream(const void* from, int64_t stride = row_bytes) {
  asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(Tile) : "memory");
}

template <int Tile>
HWY_INLINE void store(void* to, int64_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(Tile) : "memory");
}

// Tiles 0 to 3 as a square of 32 by 32 words. Its rows are `stride` words apart.
template <class Word>
HWY_INLINE void store_square(Word* to, int64_t stride) {
  store<0>(to, 4 * stride);
  store<1>(to + lanes, 4 * stride);
  store<2>(to + amx_rows * stride, 4 * stride);
  store<3>(to + amx_rows * stride + lanes, 4 * stride);
}

template <class Word>
HWY_INLINE void load_square(const Word* from, int64_t stride) {
  load<0>(from, 4 * stride);
  load<1>(from + lanes, 4 * stride);
  load<2>(from + amx_rows * stride, 4 * stride);
  load<3>(from + amx_rows * stride + lanes, 4 * stride);
}

HWY_INLINE void clear_square() { clear<0>(), clear<1>(), clear<2>(), clear<3>(); }

// Sums[m][n] += A[m][k] . B[k][n], where an element of A or B is a word of four bytes, which are
// signed in A and unsigned in B.
template <int Sums, int A, int B>
HWY_INLINE void add_byte_products() {
  asm volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(A), "i"(B));
}

// The same for words of two bf16 values, and sums in f32.
template <int Sums, int A, int B>
HWY_INLINE void add_bf16_products() {
  asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(A), "i"(B));
}

}  // namespace harken::kernels::cpu::HARKEN_TIER::amx
HWY_AFTER_NAMESPACE();
