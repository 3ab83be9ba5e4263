// out = softmax(q k^T / 8) v for a decoder's rows, against cells of a cache [cells, heads * 64] or
// a slot of [slots, heads, frames, 64].
//
// A task is one head of one row, or of adjacent rows of one slot.
#include <vector>

#include "cpu/context.h"

namespace harken::kernels::cpu {

namespace {

// Rows that read one head while it is in the second-level cache.
constexpr int64_t max_shared_rows = 4 * tile_rows;

class RowAttention {
 public:
  RowAttention(const Context& context, const Tensor& q, const Tensor& out, int64_t most_keys)
      : context_(context),
        q_(q),
        out_(out),
        offsets_(plan_.add<int64_t>(most_keys + cached_lookahead)),
        scores_(plan_.add<float>(tile_rows * round_up(most_keys, max_lanes))) {}

  [[nodiscard]] const ScratchPlan& plan() const { return plan_; }

  // Notes where each key lies. The last one stands in for those that are read ahead.
  template <class Offset>
  void locate(int count, const Worker& worker, const Offset& offset_of) const {
    int64_t* offsets = offsets_.in(worker.scratch);
    for (int key = 0; key < count; ++key) offsets[key] = offset_of(key);
    std::fill_n(offsets + count, cached_lookahead, offsets[count - 1]);
  }

  // With no keys, the results are zeros.
  void attend(int64_t first_row, int64_t head, CachedRows job, const Worker& worker) const {
    float queries[tile_rows * head_width];
    float results[tile_rows * head_width];
    job.queries = queries;
    job.out = results;
    job.offsets = offsets_.in(worker.scratch);
    job.scores = scores_.in(worker.scratch);
    if (job.count == 0) {
      std::fill_n(results, job.rows * head_width, 0.0F);
    } else {
      for (int row = 0; row < job.rows; ++row) {
        context_.load(part(q_, first_row + row, head), head_width, queries + row * head_width);
      }
      for (int i = 0; i < job.rows * head_width; ++i) queries[i] /= 8;
      context_.floats.attend_cached(job);
    }
    for (int row = 0; row < job.rows; ++row) {
      context_.store(results + row * head_width, head_width, part(out_, first_row + row, head));
    }
  }

 private:
  static Run part(const Tensor& tensor, int64_t row, int64_t head) {
    return row_of(tensor, row).from(head * head_width);
  }

  const Context& context_;
  const Tensor& q_;
  const Tensor& out_;
  ScratchPlan plan_;
  ScratchPlan::Array<int64_t> offsets_;
  ScratchPlan::Array<float> scores_;
};

// Where each run of rows with one slot starts, and then the number of rows.
std::vector<int64_t> runs_of(const int32_t* slots, int64_t rows) {
  std::vector<int64_t> starts{0};
  for (int64_t row = 1; row < rows; ++row) {
    if (slots[row] != slots[row - 1] || row - starts.back() == max_shared_rows)
      starts.push_back(row);
  }
  starts.push_back(rows);
  return starts;
}

}  // namespace

void execute(const Context& context, const SelfAttention& attention) {
  const int64_t rows = attention.q.rows();
  const int64_t width = attention.q.columns();
  const Cache& cache = attention.cache;
  const RowAttention kernel(context, attention.q, attention.out, max_cache_positions);
  // Rows vary fastest, because beams and prompts share most of their cells.
  context.team.run(rows * width / head_width, kernel.plan(), [&](int64_t task, Worker& worker) {
    const int64_t row = task % rows;
    const int64_t head = task / rows;
    const int32_t start = data_of<int32_t>(attention.table.starts)[row];
    const int count = start < 0 ? 0 : data_of<int32_t>(attention.table.positions)[row] + 1;
    const auto* table = data_of<int32_t>(attention.table.table);
    if (count > 0)
      kernel.locate(count, worker, [&](int key) { return table[start + key] * width; });
    kernel.attend(row, head,
                  {.keys = run_at(cache.keys, head * head_width).start,
                   .values = run_at(cache.values, head * head_width).start,
                   .rows = 1,
                   .count = std::max(count, 0),
                   .half = cache.keys.type == DType::f16},
                  worker);
  });
}

void execute(const Context& context, const CrossAttention& attention) {
  const Tensor& keys = attention.memory->keys[attention.layer];
  const Tensor& values = attention.memory->values[attention.layer];
  const auto frames = static_cast<int>(keys.rows());
  const int64_t heads = attention.q.columns() / head_width;
  const auto* slots = data_of<int32_t>(attention.slots);
  const std::vector<int64_t> starts = runs_of(slots, attention.q.rows());
  const RowAttention kernel(context, attention.q, attention.out, frames);
  context.team.run(
      (std::ssize(starts) - 1) * heads, kernel.plan(), [&](int64_t task, Worker& worker) {
        if (worker.prepared < 0)
          kernel.locate(frames, worker, [](int key) { return key * head_width; });
        worker.prepared = 0;
        const int64_t head = task % heads;
        const int64_t end = starts[task / heads + 1];
        for (int64_t row = starts[task / heads]; row < end; row += tile_rows) {
          const int64_t offset = (std::max(slots[row], 0) * heads + head) * frames * head_width;
          kernel.attend(row, head,
                        {.keys = run_at(keys, offset).start,
                         .values = run_at(values, offset).start,
                         .rows = static_cast<int>(std::min<int64_t>(tile_rows, end - row)),
                         .count = slots[row] < 0 ? 0 : frames,
                         .half = keys.type == DType::f16},
                        worker);
        }
      });
}

}  // namespace harken::kernels::cpu
