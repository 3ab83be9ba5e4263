// softmax(q k^T / 8) v on Hopper, scheduled as in FlashAttention-3 (Shah et al., 2024).
//
// All four tensors are f16 [clips, T, heads * 64], and a job is 128 or 192 queries of one head.
// Blocks are persistent. One thread feeds queries, keys and values through the tensor copy engine,
// and each warpgroup takes 64 queries. Exponentials cost as much as the products, so they overlap:
// the warpgroups issue their products in turn, and each weighs its scores during the others' turns.
#include "cuda/device/ptx_sm90.cuh"
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

template <int Groups>
class Flash {
 public:
  static constexpr int queries = 64 * Groups;
  static constexpr int query_bytes = queries * 128, tile_bytes = flash_keys * 128;
  static constexpr int tiles = flash_keys / 8;

  INLINE explicit Flash(const AttentionParameters& p)
      : p_(p), queries_(aligned_shared()), jobs_(p.clips * p.heads * p.query_tiles) {}

  INLINE void run() const {
    release_next_kernel();
    const int group = warp_index() / 4;
    const bool feeder = threadIdx.x == Groups * group_size;
    if (feeder) prepare();
    __syncthreads();
    wait_for_inputs();
    if (group == Groups) {
      shrink_registers<32>();
      if (feeder) feed();
    } else {
      grow_registers<Groups == 3 ? 160 : 232>();
      consume(group);
    }
  }

 private:
  struct Job {
    int query, head, clip;
  };

  // Shared memory holds two tiles of queries, the stages (keys, then values) and the barriers.
  INLINE uint32_t keys(int stage) const {
    return queries_ + 2 * query_bytes + stage * 2 * tile_bytes;
  }
  INLINE Barrier full(int stage) const { return Barrier{keys(flash_stages)}[2 * stage]; }
  INLINE Barrier empty(int stage) const { return full(stage)[1]; }
  INLINE Barrier queries_full(int slot) const { return full(flash_stages + slot); }
  INLINE Barrier queries_empty(int slot) const { return empty(flash_stages + slot); }

  INLINE Job job(int index) const {
    const int head = index / p_.query_tiles;
    return {index % p_.query_tiles * queries, head % p_.heads, head / p_.heads};
  }

  INLINE void prepare() const {
    prefetch_map(p_.q_map);
    prefetch_map(p_.k_map);
    prefetch_map(p_.v_map);
    for (int i = 0; i < flash_stages + 2; ++i) {
      full(i).initialise(1);
      empty(i).initialise(4 * Groups);
    }
    publish_barriers();
  }

  INLINE void feed() const {
    RingPlace slot, at;
    for (int index = blockIdx.x; index < jobs_; index += gridDim.x, slot.advance(2)) {
      const Job work = job(index);
      const auto corner = [&](int row) { return int4{work.head * head_size, row, work.clip, 0}; };
      queries_empty(slot.stage).wait(slot.parity ^ 1);
      queries_full(slot.stage).arrive_expecting(query_bytes);
      copy_box(queries_ + slot.stage * query_bytes, p_.q_map, corner(work.query),
               queries_full(slot.stage));
      for (int key = 0; key < p_.keys; key += flash_keys, at.advance(flash_stages)) {
        empty(at.stage).wait(at.parity ^ 1);
        full(at.stage).arrive_expecting(2 * tile_bytes);
        copy_box(keys(at.stage), p_.k_map, corner(key), full(at.stage));
        copy_box(keys(at.stage) + tile_bytes, p_.v_map, corner(key), full(at.stage));
      }
    }
  }

  INLINE void start_scores(float (&scores)[tiles][4], uint64_t q, int stage) const {
    const uint64_t k = describe_tile(keys(stage));
    begin_products();
#pragma unroll
    for (int i = 0; i < head_size / 16; ++i)
      wgmma(scores, moved(q, i * 32), moved(k, i * 32), i > 0);
    commit_products();
  }

  INLINE void start_values(float (&sums)[8][4], const uint32_t (&weights)[tiles / 2][4],
                           int stage) const {
    const uint64_t v = describe_tile(keys(stage) + tile_bytes);
    pin(sums);
    begin_products();
#pragma unroll
    for (int i = 0; i < tiles / 2; ++i) wgmma(sums, weights[i], moved(v, i * 16 * 128));
    commit_products();
  }

  INLINE static void pin_weights(uint32_t (&weights)[tiles / 2][4]) {
#pragma unroll
    for (int i = 0; i < tiles * 2; ++i) asm volatile("" : "+r"(weights[i / 4][i % 4])::"memory");
  }

  INLINE static void release(Barrier barrier) {
    if (lane_index() == 0) barrier.arrive();
  }

  INLINE void consume(int group) const {
    const int next_group = group + 1 == Groups ? 0 : group + 1;
    if (next_group == 0) give_turn(0);
    RingPlace slot, at;
    for (int index = blockIdx.x; index < jobs_; index += gridDim.x, slot.advance(2)) {
      const uint64_t q = describe_tile(queries_ + slot.stage * query_bytes + group * 64 * 128);
      Softmax softmax;
      float scores[tiles][4], sums[8][4] = {};
      uint32_t weights[tiles / 2][4];
      queries_full(slot.stage).wait(slot.parity);
      full(at.stage).wait(at.parity);
      start_scores(scores, q, at.stage);
      wait_for_products<0>();
      pin(scores);
      mask_scores(scores, p_.keys);
      softmax.weigh(scores, weights, sums);
      pin_weights(weights);

      for (int key = flash_keys; key < p_.keys; key += flash_keys) {
        const int previous = at.stage;
        at.advance(flash_stages);
        full(at.stage).wait(at.parity);
        await_turn(group);
        start_scores(scores, q, at.stage);
        start_values(sums, weights, previous);
        give_turn(next_group);
        wait_for_products<0>();
        pin(scores);
        pin(sums);
        release(empty(previous));
        mask_scores(scores, p_.keys - key);
        if (!softmax.try_weigh(scores, weights)) softmax.weigh(scores, weights, sums);
        pin_weights(weights);
      }
      release(queries_empty(slot.stage));
      start_values(sums, weights, at.stage);
      const Job work = job(index);
      wait_for_products<0>();
      pin(sums);
      release(empty(at.stage));
      at.advance(flash_stages);
      softmax.finish(p_, work.clip, work.head, work.query + warp_index() * 16, sums);
    }
    if (group == 0) await_turn(0);  // Takes up the last turn given.
  }

  const AttentionParameters& p_;
  uint32_t queries_;
  int jobs_;
};

}  // namespace

KERNEL __launch_bounds__(3 * group_size, 1)
    attention_wgmma_128(const __grid_constant__ AttentionParameters p) {
  Flash<2>(p).run();
}

KERNEL __launch_bounds__(4 * group_size, 1)
    attention_wgmma_192(const __grid_constant__ AttentionParameters p) {
  Flash<3>(p).run();
}

}  // namespace harken::kernels::cuda
