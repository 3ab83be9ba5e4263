// Attention with relative positions, as core/operations.h defines it, on the tiles of a product.
//
// A task is a run of queries of one head of one sequence. It lays the keys, the values and the
// positions out as panels, and then takes its queries a block at a time, with whole rows of scores.
// A block is scored only against the distances that it spans, and each of its rows reads those
// scores one place further left than the row before.
#include <cmath>
#include <vector>

#include "cpu/context.h"

namespace harken::kernels::cpu {
namespace {

constexpr int64_t block_rows = 4 * tile_rows;

struct Queries {
  int64_t first, length;  // Of their sequence.
  int64_t begin, end;     // Within it.
};

class Head {
 public:
  Head(const Context& context, const RelativeAttention& op, int64_t longest)
      : context_(context),
        op_(op),
        head_(op.head()),
        width_(context.floats.panel),
        chunk_(chunk_words(context.floats.panel)),
        stride_(round_up(longest + block_rows, width_) + width_),
        keys_(plan.add<float>(round_up(longest, width_) * head_)),
        values_(plan.add<float>(longest * round_up(head_, width_))),
        positions_(plan.add<float>(round_up(2 * longest, width_) * head_)),
        left_(plan.add<float>(round_up(std::max(longest, head_), chunk_) * block_rows)),
        scores_(plan.add<float>(block_rows * stride_)),
        staged_(plan.add<float>(std::max(block_rows, head_) * std::max(width_, head_))) {}

  void run(const Queries& queries, int64_t column, std::byte* scratch) const {
    const auto [first, length, begin, end] = queries;
    const int64_t width = op_.out.columns();
    // Distances run from that of the last query to the first key.
    transpose(op_.positions, op_.reach() - end, length + end - begin - 1, column,
              positions_.in(scratch), scratch);
    transpose(op_.qkv, first, length, width + column, keys_.in(scratch), scratch);
    for (int64_t c = 0; c < head_; c += width_) {
      const int64_t count = std::min(width_, head_ - c);
      for (int64_t key = 0; key < length; ++key) {
        float* to = values_.in(scratch) + (c * length) + (key * width_);
        context_.load(row_of(op_.qkv, first + key).from((2 * width) + column + c), count, to);
        std::fill(to + count, to + width_, 0.0F);
      }
    }
    for (int64_t row = begin; row < end; row += block_rows) {
      const int64_t rows = std::min(block_rows, end - row);
      score(queries, row, rows, column, scratch);
      mix(first + row, rows, length, column, scratch);
    }
  }

  ScratchPlan plan;

 private:
  // The head's columns of some rows, as [panel][column][row], with zeros past the last.
  void transpose(const Tensor& from, int64_t first, int64_t count, int64_t column, float* to,
                 std::byte* scratch) const {
    constexpr int64_t side = 4;
    float* staged = staged_.in(scratch);
    for (int64_t row = 0; row < round_up(count, width_); row += side) {
      for (int64_t i = 0; i < side; ++i) {
        if (row + i < count) {
          context_.load(row_of(from, first + row + i).from(column), head_, staged + (i * head_));
        } else {
          std::fill_n(staged + (i * head_), head_, 0.0F);
        }
      }
      float* panel = to + (row / width_ * width_ * head_) + (row % width_);
      for (int64_t c = 0; c < head_; c += side) {
        float square[side][side];
        for (int i = 0; i < side * side; ++i)
          square[i % side][i / side] = staged[(i / side * head_) + c + (i % side)];
        for (int i = 0; i < side; ++i) std::copy_n(square[i], side, panel + ((c + i) * width_));
      }
    }
  }

  // Puts one row into the left operand, which is [chunk][row][chunk_words].
  void set_left(int64_t row, int64_t rows, const float* values, int64_t count,
                std::byte* scratch) const {
    for (int64_t k = 0; k < count; k += chunk_) {
      std::copy_n(values + k, std::min(chunk_, count - k),
                  left_.in(scratch) + (k * rows) + (row * chunk_));
    }
  }

  // The left operand times one panel, as [rows][panel].
  float* multiply(int64_t rows, int64_t depth, const float* panel, std::byte* scratch) const {
    float* sums = staged_.in(scratch);
    std::fill_n(sums, rows * width_, 0.0F);
    for (int64_t k = 0; k < depth; k += chunk_) {
      context_.floats.multiply_f32({.a = left_.in(scratch) + (k * rows),
                                    .weights = panel + (k * width_),
                                    .sums = sums,
                                    .rows = static_cast<int>(rows),
                                    .depth = static_cast<int>(std::min(chunk_, depth - k))});
    }
    return sums;
  }

  void set_queries(int64_t first, int64_t rows, int64_t column, const float* bias,
                   std::byte* scratch) const {
    const float scale = 1 / std::sqrt(static_cast<float>(head_));
    float* query = staged_.in(scratch);
    for (int64_t i = 0; i < rows; ++i) {
      context_.load(row_of(op_.qkv, first + i).from(column), head_, query);
      for (int64_t c = 0; c < head_; ++c) query[c] = (query[c] + bias[column + c]) * scale;
      set_left(i, rows, query, head_, scratch);
    }
  }

  void score(const Queries& queries, int64_t row, int64_t rows, int64_t column,
             std::byte* scratch) const {
    const auto* biases = data_of<float>(op_.biases);
    float* scores = scores_.in(scratch);
    set_queries(queries.first + row, rows, column, biases, scratch);
    for (int64_t key = 0; key < queries.length; key += width_) {
      const float* sums = multiply(rows, head_, keys_.in(scratch) + (key * head_), scratch);
      for (int64_t i = 0; i < rows; ++i)
        std::copy_n(sums + (i * width_), width_, scores + (i * stride_) + key);
    }
    set_queries(queries.first + row, rows, column, biases + op_.out.columns(), scratch);
    const int64_t origin = queries.end - 1 - row;  // The entry for the first row and first key.
    for (int64_t entry = (origin - rows + 1) / width_ * width_; entry < origin + queries.length;
         entry += width_) {
      const float* sums = multiply(rows, head_, positions_.in(scratch) + (entry * head_), scratch);
      for (int64_t i = 0; i < rows; ++i) {
        const int64_t key = entry - origin + i;
        const int64_t end = std::min(width_, queries.length - key);
        for (int64_t j = std::max<int64_t>(0, -key); j < end; ++j)
          scores[(i * stride_) + key + j] += sums[(i * width_) + j];
      }
    }
  }

  void mix(int64_t first, int64_t rows, int64_t length, int64_t column, std::byte* scratch) const {
    float scales[block_rows];
    for (int64_t i = 0; i < rows; ++i) {
      float* scores = scores_.in(scratch) + (i * stride_);
      scales[i] =
          1 / context_.floats.exponentiate(scores, length, context_.floats.largest(scores, length));
      set_left(i, rows, scores, length, scratch);
    }
    for (int64_t c = 0; c < head_; c += width_) {
      float* sums = multiply(rows, length, values_.in(scratch) + (c * length), scratch);
      for (int64_t i = 0; i < rows; ++i, sums += width_) {
        for (int64_t j = 0; j < width_; ++j) sums[j] *= scales[i];
        context_.store(sums, std::min(width_, head_ - c),
                       row_of(op_.out, first + i).from(column + c));
      }
    }
  }

  const Context& context_;
  const RelativeAttention& op_;
  int64_t head_;
  int64_t width_;  // Of a panel.
  int64_t chunk_;
  int64_t stride_;  // Of the scores.
  ScratchPlan::Array<float> keys_, values_, positions_, left_, scores_, staged_;
};

}  // namespace

void execute(const Context& context, const RelativeAttention& op) {
  const auto* bounds = data_of<int32_t>(op.bounds);
  const int64_t rows = op.out.rows();
  // Heads are divided only where the threads would otherwise lack work.
  const int64_t most =
      round_up(ceil_div(rows, ceil_div(context.team.threads(), op.heads)), block_rows);
  const std::vector<float> zeros(op.out.columns());
  std::vector<Queries> runs;
  int64_t longest = 0;
  for (int64_t row = 0; row < rows;) {
    const int64_t length = bounds[(2 * row) + 1] - bounds[2 * row];
    if (length <= 0) context.store(zeros.data(), op.out.columns(), row_of(op.out, row));
    for (int64_t begin = 0; begin < length; begin += most)
      runs.push_back({row, length, begin, std::min(length, begin + most)});
    longest = std::max(longest, length);
    row += std::max<int64_t>(length, 1);
  }
  const Head head(context, op, longest);
  context.team.run(std::ssize(runs) * op.heads, head.plan, [&](int64_t task, Worker& worker) {
    head.run(runs[task / op.heads], task % op.heads * op.head(), worker.scratch);
  });
}

}  // namespace harken::kernels::cpu
