// Instructions that CUDA C++ has no name for, each with a stand-in for chips that lack it.
#pragma once

#include <cuda_fp16.h>

#include "cuda/device/parameters.h"

#define KERNEL extern "C" __global__ void
#define INLINE __device__ __forceinline__

namespace harken::kernels::cuda {

inline constexpr unsigned all_lanes = 0xffffffffU;

INLINE int lane_index() { return threadIdx.x % warp_size; }
// The shuffle tells the compiler that the value is uniform.
INLINE int warp_index() { return __shfl_sync(all_lanes, threadIdx.x / warp_size, 0); }
INLINE int warp_count() { return blockDim.x / warp_size; }

// Dependent launch. A kernel may start while earlier ones still run: until wait_for_inputs it
// writes no global memory, and reads only what the host has declared with Plan::reads_early.
INLINE void release_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

INLINE void wait_for_inputs() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

INLINE void begin_kernel() {
  release_next_kernel();
  wait_for_inputs();
}

INLINE uint8_t* dynamic_shared() {
  extern __shared__ __align__(128) uint8_t bytes[];
  return bytes;
}

INLINE uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

INLINE void prefetch(const void* pointer) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(pointer));
}

// (bits & mask) | others in one instruction, which the compiler finds only for one constant.
INLINE uint32_t masked_into(uint32_t bits, uint32_t mask, uint32_t others) {
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(bits) : "r"(mask), "r"(others));
  return bits;
}

// For data that is read once and that nothing writes while the kernel runs.
INLINE uint4 load_once(const void* pointer) {
  uint4 value;
  asm volatile("ld.global.nc.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
               : "l"(pointer));
  return value;
}

// One instruction, where the compiler would spend six on a 64-bit stride.
INLINE const void* row_after(const void* start, uint32_t rows, uint32_t pitch) {
  asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(start) : "r"(rows), "r"(pitch));
  return start;
}

// Starts to copy 16 aligned bytes to shared memory. Those past the first `bytes` become zeros.
INLINE void copy_async(uint32_t to, const void* from, int bytes = 16) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(bytes)
               : "memory");
#else
  const uint4 value = bytes > 0 ? *static_cast<const uint4*>(from) : uint4{};
  const auto kept = [bytes](int word) {
    return __funnelshift_lc(~0U, 0, max(8 * bytes - 32 * word, 0));
  };
  asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(value.x & kept(0)),
               "r"(value.y & kept(1)), "r"(value.z & kept(2)), "r"(value.w & kept(3))
               : "memory");
#endif
}

// A cache policy; with `streaming`, lines are the first to leave L2.
INLINE uint64_t cache_policy([[maybe_unused]] bool streaming) {
  uint64_t policy = 0;
#if __CUDA_ARCH__ >= 800
  if (streaming) {
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  } else {
    asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(policy));
  }
#endif
  return policy;
}

INLINE void copy_async_with(uint32_t to, const void* from, [[maybe_unused]] uint64_t policy) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global.L2::cache_hint.L2::128B [%0], [%1], 16, %2;" ::"r"(to),
               "l"(from), "l"(policy)
               : "memory");
#else
  copy_async(to, from);
#endif
}

INLINE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most `pending` (0 to 2) of this thread's committed groups are unfinished.
INLINE void wait_for_copies([[maybe_unused]] int pending) {
#if __CUDA_ARCH__ >= 800
  if (pending == 0) asm volatile("cp.async.wait_group 0;" ::: "memory");
  if (pending == 1) asm volatile("cp.async.wait_group 1;" ::: "memory");
  if (pending == 2) asm volatile("cp.async.wait_group 2;" ::: "memory");

#endif
}

// Four 8 by 8 matrices of f16; lanes 8 i to 8 i + 7 give the rows of matrix i. Kernels use two
// patterns to load 16 rows by 16 columns, where a piece is 8 columns:
//   row lane % 16, piece lane / 16                       goes down first, and gives the a of `mma`;
//   row lane / 16 * 8 + lane % 8, piece lane / 8 % 2     goes across first, and gives the b of two.
// With load_matrices_transposed the patterns change roles.
INLINE void load_matrices(uint32_t (&to)[4], uint32_t row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(row)
               : "memory");
}

INLINE void load_matrices_transposed(uint32_t (&to)[4], uint32_t row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(row)
               : "memory");
}

// sums [16, 8] += a [16, 16] b [16, 8]. With g = lane / 4 and t = lane % 4, a lane holds columns
// 2t and 2t + 1 of rows g and g + 8 of the sums; the same of a, then again 8 columns on; and rows
// 2t, 2t + 1, 2t + 8 and 2t + 9 of column g of b.
INLINE void mma(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(i == 0 ? b0 : b1));
  }
#endif
}

// sums [16, 8] += a [16, 32] b [32, 8] in int8. A word holds four values where it held two above.
INLINE void mma(int (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1])
        : "r"(a[i]), "r"(i < 2 ? b0 : b1));
  }
#endif
}

INLINE float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

INLINE uint32_t bits_of(__half2 pair) { return reinterpret_cast<const uint32_t&>(pair); }
INLINE __half2 halves_of(uint32_t bits) { return reinterpret_cast<const __half2&>(bits); }
INLINE uint32_t pack_halves(float low, float high) { return bits_of(__floats2half2_rn(low, high)); }
INLINE float2 unpack_halves(uint32_t bits) { return __half22float2(halves_of(bits)); }

// Over every `Step`-th lane of aligned runs of `Lanes` lanes.
template <int Lanes = warp_size, int Step = 1>
INLINE float lane_sum(float value) {
#pragma unroll
  for (int d = Step; d < Lanes; d *= 2) value += __shfl_xor_sync(all_lanes, value, d);
  return value;
}

template <int Lanes = warp_size, int Step = 1>
INLINE float lane_max(float value) {
#pragma unroll
  for (int d = Step; d < Lanes; d *= 2) value = fmaxf(value, __shfl_xor_sync(all_lanes, value, d));
  return value;
}

// Where piece `piece` (16 bytes) of a 128-byte row lies, so that 8 rows use every bank once.
INLINE uint32_t swizzled(int row, int piece) { return row * 128 + (piece ^ (row % 8)) * 16; }

}  // namespace harken::kernels::cuda
