// The way from a warp's sums to memory through Hopper's tensor copy engine.
//
// While tensor cores read shared memory, a warp's own shuffles and stores wait long for their turn.
// So it packs boxes of 16 rows by 64 bytes into a small ring, and the engine stores or adds them.
#pragma once

#include "cuda/device/ptx_sm90.cuh"
#include "cuda/device/tiles.cuh"

namespace harken::kernels::cuda {

class Outbox {
 public:
  // `ring` is this warp's `outbox_bytes`, at a multiple of 512.
  INLINE Outbox(const TiledProductParameters& p, uint32_t ring) : p_(p), ring_(ring) {}

  // After this, the warp may use the ring as it likes.
  INLINE static void drain() { wait<0>(); }

  // Does what WarpSums::finish does. The ring must be free.
  template <int Slabs, int Tiles, int SlabStep>
  INLINE void send(WarpSums<Slabs, Tiles, SlabStep>& sums, const TilePlace& tile, int row,
                   int column) const {
    const View& out = p_.ending.out;
    const int inner = out.strides[1] != 0 ? tile.inner : 0;
    const int outer = out.strides[0] != 0 ? tile.outer : 0;
    const auto each_box = [&]<int Count>(const auto& fill) {
#pragma unroll
      for (int i = 0; i < Slabs * Tiles / Count; ++i) {
        const int slab = i * Count / Tiles, first = i * Count % Tiles;
        const uint32_t box = ring_ + i % boxes * box_bytes;
        sums.template activate<Count>(p_.ending.activation, slab, first);
        wait<boxes - 1>();
        fill(box, sums.values[slab] + first);
        post(box, {column + first * 8, row + slab * SlabStep, inner, outer});
      }
    };
    if (out.half) {
      each_box.template operator()<4>(fill_halves);
    } else {
      each_box.template operator()<2>(fill_floats);
    }
  }

 private:
  static constexpr int box_bytes = outbox_rows * outbox_row_bytes, boxes = outbox_bytes / box_bytes;

  // The 64-byte swizzle. A piece is 16 bytes.
  INLINE static uint32_t place(int row, int piece) {
    return row * outbox_row_bytes + (piece ^ (row / 2 % 4)) * 16;
  }

  INLINE static void fill_halves(uint32_t box, const float (*tiles)[4]) {
#pragma unroll
    for (int t = 0; t < 4; t += 2) {
      const float *left = tiles[t], *right = tiles[t + 1];
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                       box + place(lane_index() % 16, t + lane_index() / 16)),
                   "r"(pack_halves(left[0], left[1])), "r"(pack_halves(left[2], left[3])),
                   "r"(pack_halves(right[0], right[1])), "r"(pack_halves(right[2], right[3]))
                   : "memory");
    }
  }

  INLINE static void fill_floats(uint32_t box, const float (*tiles)[4]) {
    const int lane = lane_index();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float* pair = tiles[i / 2] + i % 2 * 2;
      const uint32_t at = box + place(lane / 4 + i % 2 * 8, i / 2 * 2 + lane % 4 / 2);
      asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(at + lane % 2 * 8), "f"(pair[0]),
                   "f"(pair[1])
                   : "memory");
    }
  }

  // Until the engine has read all but `Pending` of the boxes that were posted.
  template <int Pending>
  INLINE static void wait() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
    __syncwarp();
  }

  // What lies outside the tensor is left out.
  INLINE void post(uint32_t box, int4 at) const {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    if (!is_elected()) return;
#define POST(instruction)                                                                  \
  asm volatile(instruction ".bulk_group [%0, {%2, %3, %4, %5}], [%1];" ::"l"(&p_.out_map), \
               "r"(box), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w)                        \
               : "memory")
    if (p_.ending.accumulate) {
      POST("cp.reduce.async.bulk.tensor.4d.global.shared::cta.add");
    } else {
      POST("cp.async.bulk.tensor.4d.global.shared::cta");
    }
#undef POST
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
  }

  // True for one lane, which is always the same.
  INLINE static bool is_elected() {
    uint32_t elected = 0;
    asm volatile("{\n.reg .pred p;\nelect.sync _|p, 0xffffffff;\nselp.b32 %0, 1, 0, p;\n}"
                 : "=r"(elected));
    return elected != 0;
  }

  const TiledProductParameters& p_;
  uint32_t ring_;
};

}  // namespace harken::kernels::cuda
