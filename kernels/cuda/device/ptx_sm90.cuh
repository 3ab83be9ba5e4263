// Hopper's own instructions: transaction barriers, the tensor copy engine and warpgroup products.
#pragma once

#include "cuda/device/ptx.cuh"

namespace harken::kernels::cuda {

inline constexpr int group_size = 4 * warp_size;

// Swizzled tiles begin at multiples of 1,024 bytes; the host asks for that much more.
INLINE uint32_t aligned_shared() { return (shared_address(dynamic_shared()) + 1023) & ~1023U; }

// A barrier in shared memory that counts arrivals and copied bytes.
struct Barrier {
  uint32_t address;

  INLINE Barrier operator[](int index) const { return {address + 8 * index}; }

  INLINE void initialise(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals)
                 : "memory");
  }

  INLINE void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }

  INLINE void arrive_in_block(int rank) const {
    asm volatile(
        "{\n.reg .b32 remote;\nmapa.shared::cluster.u32 remote, %0, %1;\n"
        "mbarrier.arrive.shared::cluster.b64 _, [remote];\n}" ::"r"(address),
        "r"(rank)
        : "memory");
  }

  INLINE void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }

  // Waits for the phase of this parity to end. After 2^34 cycles, some ten seconds, the kernel
  // fails rather than hang the device.
  INLINE void wait(int parity) const {
    asm volatile(
        "{\n.reg .pred p;\n.reg .u64 start, spent;\n"
        "mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n@p bra DONE;\n"
        "mov.u64 start, %%clock64;\n"
        "AGAIN:\nmbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n@p bra DONE;\n"
        "mov.u64 spent, %%clock64;\nsub.u64 spent, spent, start;\n"
        "setp.lt.s64 p, spent, 0x400000000;\n@p bra AGAIN;\ntrap;\nDONE:\n}" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

// A place in a ring of stages.
struct RingPlace {
  int stage = 0;
  int parity = 0;

  INLINE void advance(int stages) {
    if (++stage == stages) {
      stage = 0;
      parity ^= 1;
    }
  }
};

INLINE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;\nfence.proxy.async.shared::cta;" ::: "memory");
}

INLINE void sync_cluster() {
  asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

// Passes a turn from one warpgroup to another through a named barrier.
INLINE void await_turn(int group) {
  asm volatile("bar.sync %0, %1;" ::"r"(group + 1), "n"(2 * group_size) : "memory");
}

INLINE void give_turn(int group) {
  asm volatile("bar.arrive %0, %1;" ::"r"(group + 1), "n"(2 * group_size) : "memory");
}

template <int Count>
INLINE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count>
INLINE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

INLINE void prefetch_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// On sm_120 a copy to a cluster's memory calls a routine of the driver, for which that reserves
// gigabytes. Only CUDA 12.8 and later can name the block's own. On sm_90 the two are the same code.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define OWN_SHARED "shared::cta"
#else
#define OWN_SHARED "shared::cluster"
#endif

INLINE void copy_bytes(uint32_t to, const void* from, int bytes, Barrier done, uint64_t policy) {
  asm volatile("cp.async.bulk." OWN_SHARED
               ".global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], "
               "[%1], %2, [%3], %4;" ::"r"(to),
               "l"(from), "r"(bytes), "r"(done.address), "l"(policy)
               : "memory");
}

// Copies the box at (column, row, inner, outer); what lies outside the tensor becomes zeros.
INLINE void copy_box(uint32_t to, const CUtensorMap& map, int4 at, Barrier done) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
      "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(done.address)
      : "memory");
}

// The same, to both blocks of a cluster.
INLINE void copy_box_to_pair(uint32_t to, const CUtensorMap& map, int4 at, Barrier done) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(to),
      "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(done.address), "h"(uint16_t{3})
      : "memory");
}

// Describes rows of 128 bytes with the 128-byte swizzle, so each 8 rows take 1,024 bytes.
INLINE uint64_t describe_tile(uint32_t address) {
  constexpr uint64_t eight_rows = 1024 / 16;
  return (address & 0x3ffff) / 16 | eight_rows << 16 | eight_rows << 32 | uint64_t{1} << 62;
}

INLINE uint64_t moved(uint64_t description, int bytes) { return description + bytes / 16; }

INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
INLINE void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from moving uses of the sums across this point.
template <int Tiles>
INLINE void pin(float (&sums)[Tiles][4]) {
#pragma unroll
  for (int i = 0; i < Tiles * 4; ++i) asm volatile("" : "+f"(sums[i / 4][i % 4])::"memory");
}

template <int Tiles>
INLINE void pin(int (&sums)[Tiles][4]) {
#pragma unroll
  for (int i = 0; i < Tiles * 4; ++i) asm volatile("" : "+r"(sums[i / 4][i % 4])::"memory");
}

// The sums are operands 3 onwards, so that each width's list extends the one before.
#define NAMES_32 "%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18"
#define NAMES_64 NAMES_32 ",%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34"
#define NAMES_96 NAMES_64 ",%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50"
#define NAMES_128 NAMES_96 ",%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,%64,%65,%66"
#define NAMES_160 NAMES_128 ",%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82"
#define NAMES_192 NAMES_160 ",%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,%96,%97,%98"
#define TILE(c, t) c(sums[t][0]), c(sums[t][1]), c(sums[t][2]), c(sums[t][3])
#define FOUR_TILES(c, t) TILE(c, t), TILE(c, t + 1), TILE(c, t + 2), TILE(c, t + 3)
#define SUMS_32(c) FOUR_TILES(c, 0)
#define SUMS_64(c) SUMS_32(c), FOUR_TILES(c, 4)
#define SUMS_96(c) SUMS_64(c), FOUR_TILES(c, 8)
#define SUMS_128(c) SUMS_96(c), FOUR_TILES(c, 12)
#define SUMS_160(c) SUMS_128(c), FOUR_TILES(c, 16)
#define SUMS_192(c) SUMS_160(c), FOUR_TILES(c, 20)

#define WGMMA(N, types, options, constraint)                                                    \
  asm volatile(                                                                                 \
      "{\n.reg .pred p;\nsetp.ne.b32 p, %2, 0;\n"                                               \
      "wgmma.mma_async.sync.aligned.m64n" #N types " {" NAMES_##N "}, %0, %1, p" options ";\n}" \
      : "+l"(a), "+l"(b), "+r"(keep), SUMS_##N(constraint))

// sums [64, N] = a [64, K] b [N, K]^T, plus the old sums if `keep`, where K is 32 bytes. Each warp
// holds 16 rows in the layout of `mma`.
#define DEFINE_WGMMA(N)                                                       \
  template <Rounding Operands = Rounding::none, typename Sum>                 \
  INLINE void wgmma(Sum(&sums)[N / 8][4], uint64_t a, uint64_t b, int keep) { \
    if constexpr (Operands == Rounding::int8) {                               \
      WGMMA(N, "k32.s32.s8.s8", "", "+r");                                    \
    } else if constexpr (Operands == Rounding::fp8) {                         \
      WGMMA(N, "k32.f32.e4m3.e4m3", ", 1, 1", "+f");                          \
    } else {                                                                  \
      WGMMA(N, "k16.f32.f16.f16", ", 1, 1, 0, 0", "+f");                      \
    }                                                                         \
  }

DEFINE_WGMMA(32)
DEFINE_WGMMA(64)
DEFINE_WGMMA(128)
DEFINE_WGMMA(160)
DEFINE_WGMMA(192)

// sums [64, 64] += a [64, 16] b [16, 64], with a in registers and b stored row by row.
INLINE void wgmma(float (&sums)[8][4], const uint32_t (&a)[4], uint64_t b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0,%1,%2," NAMES_32
               ",%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, "
               "{%32,%33,%34,%35}, %36, 1, 1, 1, 1;"
               : SUMS_64("+f")
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
}

}  // namespace harken::kernels::cuda
