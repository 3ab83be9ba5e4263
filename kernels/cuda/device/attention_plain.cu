// softmax(q k^T / 8) v in f32 arithmetic, for any element type, with an online softmax.
//
// attend_row serves a decoder's rows [rows, heads * 64], whose keys and values are cells of a cache
// [cells, heads * 64] or a slot of [slots, heads, frames, 64]. A block takes one head of one row.
// attention_f32 serves [clips, T, heads * 64], and a block takes 64 queries of one head.
#include "cuda/device/softmax.cuh"

namespace harken::kernels::cuda {
namespace {

constexpr int keys_in_flight = 4;

// A running softmax over one stream of keys, and `Width` columns of its weighted values.
template <int Width>
struct Running {
  float peak = no_score, total = 0;
  float sums[Width] = {};

  INLINE void raise_peak(float top) {
    const float shrink = fast_exp2(peak - top);
    peak = top;
    total *= shrink;
#pragma unroll
    for (float& sum : sums) sum *= shrink;
  }

  INLINE void add(float weight, const float (&values)[Width]) {
#pragma unroll
    for (int i = 0; i < Width; ++i) sums[i] += weight * values[i];
  }

  INLINE void store(const View& out, int64_t at) {
    const float scale = total == 0 ? 0 : __fdividef(1, total);
#pragma unroll
    for (float& sum : sums) sum *= scale;
    store_packet(out, at, sums);
  }
};

// Joins the four streams of each warp, then the warps, and stores the head.
INLINE void finish(Running<8>& running, const View& out, int64_t at) {
  constexpr int max_warps = 8;
  __shared__ __align__(16) float shared[max_warps][head_size + 4];
  running.raise_peak(lane_max<warp_size, 8>(running.peak));
  running.total = lane_sum<warp_size, 8>(running.total);
#pragma unroll
  for (float& sum : running.sums) sum = lane_sum<warp_size, 8>(sum);
  const int lane = lane_index();
  if (warp_count() == 1) {
    if (lane < 8) running.store(out, at + lane * 8);
    return;
  }
  float* mine = shared[threadIdx.x / warp_size];
  if (lane < 8) store_packet(mine + lane * 8, running.sums);
  if (lane == 0) store_packet(mine + head_size, {running.peak, running.total});
  __syncthreads();
  if (threadIdx.x >= warp_size) return;
  Running<2> joined;
  float states[max_warps][2], sums[max_warps][2];
#pragma unroll
  for (int warp = 0; warp < max_warps; ++warp) {
    const float* from = shared[min(warp, warp_count() - 1)];
    load_packet(from + head_size, states[warp]);
    load_packet(from + lane * 2, sums[warp]);
    joined.peak = fmaxf(joined.peak, states[warp][0]);
  }
#pragma unroll
  for (int warp = 0; warp < max_warps; ++warp) {
    const float weight = warp < warp_count() ? fast_exp2(states[warp][0] - joined.peak) : 0;
    joined.total += weight * states[warp][1];
    joined.add(weight, sums[warp]);
  }
  joined.store(out, at + lane * 2);
}

// A block of up to 8 warps takes one head of one row, and each 8 lanes take a key at a time.
// Such a stream of keys has 8 of the 64 columns in each lane.
template <typename T>
INLINE void attend_row(const RowAttentionParameters& p) {
  release_next_kernel();
  const int64_t row = blockIdx.x / p.heads;
  const int head = blockIdx.x % p.heads;
  const int column = lane_index() % 8 * 8;
  const bool paged = p.table != nullptr;
  const int64_t start = paged ? p.starts[row] : p.slots[row];
  const int length = paged ? p.positions[row] + 1 : p.frames;
  const int count = start < 0 ? 0 : length;
  const int stream = threadIdx.x / 8, streams = blockDim.x / 8;
  int64_t places[keys_in_flight];
  const auto locate = [&](int first) {
#pragma unroll
    for (int i = 0; i < keys_in_flight; ++i) {
      const int key = min(first + i * streams + stream, count - 1);
      places[i] = paged ? int64_t{p.table[start + key]} * p.heads + head
                        : (start * p.heads + head) * p.frames + key;
    }
  };
  const T* keys = static_cast<const T*>(p.keys) + column;
  const T* values = static_cast<const T*>(p.values) + column;
  if (count > 0) {
    locate(0);
#pragma unroll
    for (const int64_t place : places)
      prefetch((lane_index() % 2 == 0 ? keys : values) + place * head_size);
  }
  wait_for_inputs();

  Running<8> running;
  for (int first = 0; first < count; first += keys_in_flight * streams) {
    Packet<T, 8> k[keys_in_flight], v[keys_in_flight];
#pragma unroll
    for (int i = 0; i < keys_in_flight; ++i) {
      k[i] = *reinterpret_cast<const Packet<T, 8>*>(keys + places[i] * head_size);
      v[i] = *reinterpret_cast<const Packet<T, 8>*>(values + places[i] * head_size);
    }
    float q[8], scores[keys_in_flight];
    load_packet(p.q, row * p.q.strides[2] + head * head_size + column, q);
    if (first + keys_in_flight * streams < count) locate(first + keys_in_flight * streams);
    float top = running.peak;
#pragma unroll
    for (int i = 0; i < keys_in_flight; ++i) {
      float dot = 0;
#pragma unroll
      for (int j = 0; j < 8; ++j) dot += q[j] * static_cast<float>(k[i].values[j]);
      dot = lane_sum<8>(dot) * score_scale;
      scores[i] = first + i * streams + stream < count ? dot : -INFINITY;
      top = fmaxf(top, scores[i]);
    }
    running.raise_peak(top);
#pragma unroll
    for (int i = 0; i < keys_in_flight; ++i) {
      const float weight = fast_exp2(scores[i] - top);
      float value[8];
      load_packet(v[i].values, value);
      running.total += weight;
      running.add(weight, value);
    }
  }
  finish(running, p.out, row * p.out.strides[2] + head * head_size);
}

}  // namespace

KERNEL __launch_bounds__(256) attend_row_f16(const __grid_constant__ RowAttentionParameters p) {
  attend_row<__half>(p);
}

KERNEL __launch_bounds__(256) attend_row_f32(const __grid_constant__ RowAttentionParameters p) {
  attend_row<float>(p);
}

// A block takes 64 queries of one head, four lanes each, and stages 32 keys at a time.
KERNEL __launch_bounds__(plain_threads)
    attention_f32(const __grid_constant__ AttentionParameters p) {
  constexpr int staged = plain_threads / 8, width = head_size / 4, pitch = width + 4;
  __shared__ __align__(16) float keys[staged][4][pitch], values[staged][4][pitch];
  begin_kernel();
  const int query = blockIdx.x % p.query_tiles * plain_tile + threadIdx.x / 4;
  const int column = blockIdx.x / p.query_tiles % p.heads * head_size;
  const int clip = blockIdx.x / p.query_tiles / p.heads;
  const int quarter = threadIdx.x % 4;
  float q[width];
  load_packet(p.q, offset_of(p.q, 0, clip, min(query, p.queries - 1), 0) + column + quarter * width,
              q);

  Running<width> running;
  for (int first = 0; first < p.keys; first += staged) {
    const int count = min(staged, p.keys - first);
    const int mine = threadIdx.x / 8, piece = threadIdx.x % 8;
    __syncthreads();
    if (mine < count) {
      float eight[8];
      load_packet(p.k, offset_of(p.k, 0, clip, first + mine, 0) + column + piece * 8, eight);
      store_packet(&keys[mine][piece / 2][piece % 2 * 8], eight);
      load_packet(p.v, offset_of(p.v, 0, clip, first + mine, 0) + column + piece * 8, eight);
      store_packet(&values[mine][piece / 2][piece % 2 * 8], eight);
    }
    __syncthreads();
    for (int key = 0; key < count; ++key) {
      float row[width];
      load_packet(keys[key][quarter], row);
      float dot = 0;
#pragma unroll
      for (int i = 0; i < width; ++i) dot += q[i] * row[i];
      const float score = __fmul_rn(lane_sum<4>(dot), score_scale);
      if (score > running.peak) running.raise_peak(score);
      const float weight = fast_exp2(score - running.peak);
      load_packet(values[key][quarter], row);
      running.total += weight;
      running.add(weight, row);
    }
  }
  if (query < p.queries)
    running.store(p.out, offset_of(p.out, 0, clip, query, 0) + column + quarter * width);
}

}  // namespace harken::kernels::cuda
