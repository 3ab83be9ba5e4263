// out = softmax(q k^T / 8) v for a decoder's rows, against cells of a cache [cells, heads * 64] or
// a slot of [slots, heads, frames, 64].
//
// A task is one head of one row, or of adjacent rows of one slot. Where cores are many and
// heads few, it is a part of that head's frames, and whoever does the last part merges them.
#include <cmath>
#include <span>
#include <vector>

#include "cpu/context.h"

namespace harken::kernels::cpu {

namespace {

// Rows that read one head while it is in the second-level cache.
constexpr int64_t max_shared_rows = 4 * tile_rows;
constexpr int max_parts = 4;

// The results of a few rows for some of the keys.
struct Partial {
  float results[tile_rows * head_width];
  Softmax softmax[tile_rows];
};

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
  void attend(int64_t first_row, int64_t head, CachedRows job, Partial& to,
              const Worker& worker) const {
    float queries[tile_rows * head_width];
    job.queries = queries;
    job.out = to.results;
    job.softmax = to.softmax;
    job.offsets = offsets_.in(worker.scratch);
    job.scores = scores_.in(worker.scratch);
    if (job.count == 0) {
      std::fill_n(to.results, job.rows * head_width, 0.0F);
      std::fill_n(to.softmax, job.rows, Softmax{0, 1});
    } else {
      for (int row = 0; row < job.rows; ++row) {
        context_.load(part(q_, first_row + row, head), head_width, queries + row * head_width);
      }
      for (int i = 0; i < job.rows * head_width; ++i) queries[i] /= 8;
      context_.floats.attend_cached(job);
    }
  }

  void write(int64_t first_row, int rows, int64_t head, std::span<const Partial> parts) const {
    for (int row = 0; row < rows; ++row) {
      float merged[head_width];
      const float* results =
          parts.size() == 1 ? parts[0].results + row * head_width : merge(parts, row, merged);
      context_.store(results, head_width, part(out_, first_row + row, head));
    }
  }

 private:
  static const float* merge(std::span<const Partial> parts, int row, float* to) {
    float largest = parts[0].softmax[row].largest, total = 0;
    for (const Partial& each : parts) largest = std::max(largest, each.softmax[row].largest);
    std::fill_n(to, head_width, 0.0F);
    for (const Partial& each : parts) {
      const float weight = each.softmax[row].total * std::exp(each.softmax[row].largest - largest);
      for (int i = 0; i < head_width; ++i) to[i] += weight * each.results[row * head_width + i];
      total += weight;
    }
    for (int i = 0; i < head_width; ++i) to[i] /= total;
    return to;
  }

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
    Partial whole;
    kernel.attend(row, head,
                  {.keys = run_at(cache.keys, head * head_width).start,
                   .values = run_at(cache.values, head * head_width).start,
                   .rows = 1,
                   .count = std::max(count, 0),
                   .half = cache.keys.type == DType::f16},
                  whole, worker);
    kernel.write(row, 1, head, {&whole, 1});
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
  const int64_t units = (std::ssize(starts) - 1) * heads;
  // The cuts depend on neither the rows nor the threads, so nor do the results.
  const int parts = context.amx != nullptr && frames >= 1024 ? max_parts : 1;
  const int shares = units < 4 * context.team.threads() ? parts : 1;
  constexpr int64_t tiles = max_shared_rows / tile_rows;

  ScratchPlan common;
  const auto partials = common.add<Partial>(shares > 1 ? units * tiles * parts : 0);
  std::byte* shared = context.team.common(common);
  std::vector<Counter> done(shares > 1 ? units : 0);

  context.team.run(units * shares, kernel.plan(), [&](int64_t task, Worker& worker) {
    if (worker.prepared < 0)
      kernel.locate(static_cast<int>(ceil_div(frames, parts)), worker,
                    [](int key) { return key * head_width; });
    worker.prepared = 0;
    const int64_t unit = task / shares, share = task % shares, head = unit % heads;
    const int64_t begin = starts[unit / heads], end = starts[unit / heads + 1];
    const auto rows_from = [&](int64_t row) {
      return static_cast<int>(std::min<int64_t>(tile_rows, end - row));
    };
    Partial own[tiles * max_parts];
    const auto parts_of = [&](int64_t row) {
      Partial* all = shares > 1 ? partials.in(shared) + unit * tiles * parts : own;
      return std::span(all + (row - begin) / tile_rows * parts, parts);
    };
    for (int64_t part = share; part < parts; part += shares) {
      const int64_t first = frames * part / parts, count = frames * (part + 1) / parts - first;
      const int64_t offset =
          ((std::max(slots[begin], 0) * heads + head) * frames + first) * head_width;
      for (int64_t row = begin; row < end; row += tile_rows) {
        kernel.attend(row, head,
                      {.keys = run_at(keys, offset).start,
                       .values = run_at(values, offset).start,
                       .rows = rows_from(row),
                       .count = slots[begin] < 0 ? 0 : static_cast<int>(count),
                       .half = keys.type == DType::f16},
                      parts_of(row)[part], worker);
      }
    }
    if (shares > 1 && ++done[unit].count < shares) return;
    for (int64_t row = begin; row < end; row += tile_rows)
      kernel.write(row, rows_from(row), head, parts_of(row));
  });
}

}  // namespace harken::kernels::cpu
