// out = activation(a b^T + bias) + add on Hopper.
//
// a [M, K] and b [N, K] are f16 and contiguous along K, and a stage holds 64 columns of a tile.
// Blocks are persistent. One thread feeds a ring of stages through the tensor copy engine, and one
// or two warpgroups multiply from it. Two either share each tile, or take whole tiles in turn so
// that one's epilogue hides behind the other's products. A cluster of two blocks takes two tiles,
// one above the other, and each block fetches half of b for both. Rounded operands move in just the
// same way, 128 columns to a stage.
#include "cuda/device/outbox.cuh"

namespace harken::kernels::cuda {
namespace {

enum class Teamwork { alone, sharing, in_turn };

// A warpgroup makes `Slabs` times 64 rows of `Columns` columns.
template <int Slabs, int Columns, Teamwork Team, Rounding Operands = Rounding::none>
class Product {
 public:
  static constexpr int groups = Team == Teamwork::alone ? 1 : 2;
  static constexpr int readers = Team == Teamwork::sharing ? 2 : 1;  // Of each stage.
  static constexpr int rows = 64 * Slabs * readers;
  static constexpr int a_bytes = rows * 128, b_bytes = Columns * 128;
  static constexpr bool rounded = Operands != Rounding::none;
  static constexpr bool posting = Team == Teamwork::in_turn;
  static constexpr int stage_bytes = a_bytes + b_bytes;
  static constexpr bool greedy = Slabs * Columns > 128;  // It needs the feeder's registers.

  INLINE explicit Product(const TiledProductParameters& p)
      : p_(p),
        ring_(aligned_shared()),
        full_{ring_ + p.stages * stage_bytes},
        empty_(full_[p.stages]),
        steps_((p.shape.depth + tile_depth - 1) / tile_depth),
        tiles_(p.row_tiles * p.column_tiles * p.shape.batches),
        rank_(blockIdx.x & (p.cluster - 1)),
        first_(blockIdx.x >> (p.cluster - 1)),
        stride_(gridDim.x >> (p.cluster - 1)) {}

  INLINE void run() const {
    release_next_kernel();
    const int group = warp_index() / 4;
    const bool feeder = threadIdx.x == groups * group_size;
    if (feeder) prepare();
    p_.cluster > 1 ? sync_cluster() : __syncthreads();
    if (group == groups) {
      if constexpr (greedy) shrink_registers<40>();
      if (feeder) feed();
    } else {
      if constexpr (greedy) grow_registers<232>();
      consume(group);
    }
  }

 private:
  INLINE void prepare() const {
    prefetch_map(p_.a_map);
    prefetch_map(p_.b_map);
    for (int stage = 0; stage < p_.stages; ++stage) {
      full_[stage].initialise(1);
      empty_[stage].initialise(4 * readers * p_.cluster);
    }
    publish_barriers();
  }

  INLINE TilePlace place(int index) const {
    TilePlace tile = place_tile(p_, index);
    tile.row = tile.row * p_.cluster + rank_;
    return tile;
  }

  // A broadcast axis has one entry in its map.
  INLINE static int4 corner(const View& view, const TilePlace& tile, int step, int row) {
    return {step * tile_depth, row, view.strides[1] != 0 ? tile.inner : 0,
            view.strides[0] != 0 ? tile.outer : 0};
  }

  INLINE void fetch_a(const TilePlace& tile, int step, int stage) const {
    copy_box(ring_ + stage * stage_bytes, p_.a_map, corner(p_.a, tile, step, tile.row * rows),
             full_[stage]);
  }

  INLINE void fetch_b(const TilePlace& tile, int step, int stage) const {
    full_[stage].arrive_expecting(p_.box_rows * 128 + b_bytes);
    const uint32_t to = ring_ + stage * stage_bytes + a_bytes + rank_ * (b_bytes / 2);
    const int4 at = corner(p_.b, tile, step, tile.column * Columns + rank_ * (Columns / 2));
    if (p_.cluster > 1) {
      copy_box_to_pair(to, p_.b_map, at, full_[stage]);
    } else {
      copy_box(to, p_.b_map, at, full_[stage]);
    }
  }

  INLINE void feed() const {
    int early = min(p_.stages, steps_);
    for (int step = 0; step < early; ++step) fetch_b(place(first_), step, step);
    wait_for_inputs();
    RingPlace at;
    for (int index = first_; index < tiles_; index += stride_, early = 0) {
      const TilePlace tile = place(index);
      for (int step = 0; step < steps_; ++step, at.advance(p_.stages)) {
        if (step >= early) {
          empty_[at.stage].wait(at.parity ^ 1);
          fetch_b(tile, step, at.stage);
        }
        fetch_a(tile, step, at.stage);
      }
    }
    // The block must outlive the other's last arrivals at its barriers.
    for (int i = 0; i < p_.stages && p_.cluster > 1; ++i, at.advance(p_.stages)) {
      empty_[at.stage].wait(at.parity ^ 1);
    }
  }

  INLINE void release(int stage) const {
    if (p_.cluster == 1) {
      if (lane_index() == 0) empty_[stage].arrive();
    } else if (lane_index() < 2) {
      empty_[stage].arrive_in_block(lane_index());
    }
  }

  // Each warp has room after the barriers. The scales and biases of a tile's columns arrive there
  // while it multiplies, and with large tiles, the room then serves as its outbox.
  INLINE uint32_t own_room() const {
    return full_.address + 512 + warp_index() * (posting ? outbox_bytes : Columns * 8);
  }

  INLINE void fetch_terms(const TilePlace& tile) const {
    const float* bias = bias_of(p_, tile);
    const uint32_t terms = own_room();  // It takes the whole warp, which the loop may not have.
    __syncwarp();
#pragma unroll
    for (int pair = lane_index(); pair < Columns / 2; pair += warp_size) {
      const int column = tile.column * Columns + 2 * pair;
      const auto fetch = [&](int offset, const float* from) {
        const bool present = from != nullptr && column < p_.shape.columns;
        asm volatile(
            "cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(terms + 16 * pair + offset),
            "l"(present ? from + column : p_.b_scales), "r"(present ? 8 : 0)
            : "memory");
      };
      fetch(0, p_.b_scales);
      fetch(8, bias);
    }
    commit_copies();
  }

  INLINE void consume(int group) const {
    constexpr bool in_turn = Team == Teamwork::in_turn;
    const int first_row = Team == Teamwork::sharing ? group * Slabs * 64 : 0;
    const int warp_row = first_row + warp_index() % 4 * 16;
    const TilePlace opening = place(first_);
    if constexpr (!rounded) prefetch_bias(p_, opening, opening.column * Columns, Columns);
    wait_for_inputs();
    for (int turn = in_turn ? group : 0; first_ + turn * stride_ < tiles_;
         turn += in_turn ? 2 : 1) {
      const int index = first_ + turn * stride_;
      const TilePlace tile = place(index);
      const uint32_t passed = turn * steps_;
      RingPlace at{static_cast<int>(passed % p_.stages), static_cast<int>(passed / p_.stages % 2)};
      using Sums = WarpSums<Slabs, Columns / 8, 64>;
      typename Sums::RowScales row_scales;
      if constexpr (posting) Outbox::drain();
      if constexpr (rounded) {
        row_scales = {p_, tile, tile.row * rows + warp_row};
        fetch_terms(tile);
      }
      Sums sums = {};  // Left undefined, they would make ptxas 12.8 wait for each product.
      int integers[Slabs][Columns / 8][4] = {};
      auto& raw = sums.template or_integers<Operands>(integers);
      if (in_turn && turn > 0) await_turn(group);
      int previous = 0;
      __builtin_assume(steps_ > 0);
      for (int step = 0; step < steps_; ++step, at.advance(p_.stages)) {
        const uint64_t a = describe_tile(ring_ + at.stage * stage_bytes + first_row * 128);
        const uint64_t b = describe_tile(ring_ + at.stage * stage_bytes + a_bytes);
        full_[at.stage].wait(at.parity);
        begin_products();
#pragma unroll
        for (int i = 0; i < tile_depth / 16 * Slabs; ++i) {
          const int k = i / Slabs, slab = i % Slabs;
          wgmma<Operands>(raw[slab], moved(a, slab * 64 * 128 + k * 32), moved(b, k * 32),
                          k > 0 || step > 0);
        }
        commit_products();
        wait_for_products<1>();
        if (step > 0) release(previous);
        previous = at.stage;
      }
      if (in_turn && index + stride_ < tiles_) give_turn(group ^ 1);
      wait_for_products<0>();
      release(previous);
#pragma unroll
      for (auto& slab : raw) pin(slab);
      if constexpr (rounded) {
        wait_for_copies(0);
        __syncwarp();
        const auto* terms = static_cast<const float4*>(__cvta_shared_to_generic(own_room()));
        sums.take(raw, row_scales, [&](int t) { return terms[t * 4 + lane_index() % 4]; });
      } else {
        sums.add_bias(bias_of(p_, tile), p_.shape, tile.column * Columns);
      }
      if (posting && p_.posts) {
        Outbox(p_, own_room()).send(sums, tile, tile.row * rows + warp_row, tile.column * Columns);
      } else {
        sums.finish(p_, tile, tile.row * rows + warp_row, tile.column * Columns);
      }
    }
    if constexpr (posting) Outbox::drain();
  }

  const TiledProductParameters& p_;
  uint32_t ring_;
  Barrier full_, empty_;
  int steps_, tiles_, rank_, first_, stride_;
};

}  // namespace

#define PRODUCT(name, threads, blocks, ...)                    \
  KERNEL __launch_bounds__(threads, blocks)                    \
      name(const __grid_constant__ TiledProductParameters p) { \
    Product<__VA_ARGS__>(p).run();                             \
  }

PRODUCT(wgmma_64x32, 160, 3, 1, 32, Teamwork::alone)
PRODUCT(wgmma_64x64, 160, 3, 1, 64, Teamwork::alone)
PRODUCT(wgmma_64x128, 160, 2, 1, 128, Teamwork::alone)
PRODUCT(wgmma_128x64, 288, 2, 1, 64, Teamwork::sharing)
PRODUCT(wgmma_128x128, 384, 1, 2, 128, Teamwork::in_turn)
PRODUCT(wgmma_128x160, 384, 1, 2, 160, Teamwork::in_turn)
PRODUCT(wgmma_128x192, 384, 1, 2, 192, Teamwork::in_turn)

#define ROUNDED_PRODUCT(name, ...)                  \
  PRODUCT(name##_int8, __VA_ARGS__, Rounding::int8) \
  PRODUCT(name##_fp8, __VA_ARGS__, Rounding::fp8)

ROUNDED_PRODUCT(wgmma_64x64, 160, 3, 1, 64, Teamwork::alone)
ROUNDED_PRODUCT(wgmma_128x128, 384, 1, 2, 128, Teamwork::in_turn)
ROUNDED_PRODUCT(wgmma_128x160, 384, 1, 2, 160, Teamwork::in_turn)
ROUNDED_PRODUCT(wgmma_128x192, 384, 1, 2, 192, Teamwork::in_turn)

}  // namespace harken::kernels::cuda
