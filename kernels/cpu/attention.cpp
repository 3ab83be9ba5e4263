// out = softmax(q k^T / 8) v on [clips, T, heads * 64].
//
// A task is a few panels of one head's queries, whose state stays in the second-level cache while
// blocks of keys and values pass through the first.
#include <limits>
#include <numbers>

#include "cpu/context.h"

namespace harken::kernels::cpu {

namespace {

constexpr int64_t max_task_queries = 512;
constexpr float score_scale = std::numbers::log2e_v<float> / 8;

// The rows of one clip and head.
class Head {
 public:
  Head(const Context& context, const Tensor& tensor, int64_t clip, int64_t head)
      : context_(context), tensor_(tensor), offset_(clip * tensor.strides[1] + head * head_width) {}

  [[nodiscard]] Run row(int64_t index) const {
    return run_at(tensor_, offset_ + index * tensor_.strides[2]);
  }

  // Rows are too far apart for the processor to see a stream, so they are asked for.
  void fetch(int64_t first, int64_t count) const {
    for (int64_t i = first; i < std::min(first + count, tensor_.rows()); ++i) {
      for (size_t byte = 0; byte < head_width * size_of(tensor_.type); byte += line_bytes)
        __builtin_prefetch(row(i).start + byte, 0, 2);
    }
  }

  // `size` rows, with zeros past the end.
  void load_block(int64_t first, int size, float* to) const {
    const int64_t count = std::min<int64_t>(size, tensor_.rows() - first);
    for (int i = 0; i < count; ++i) {
      fetch(first + i + size, 1);
      context_.load(row(first + i), head_width, to + i * head_width);
    }
    std::fill(to + count * head_width, to + size * head_width, 0.0F);
  }

 private:
  const Context& context_;
  const Tensor& tensor_;
  int64_t offset_;
};

// Queries from `first` on, each in one column of a panel's state.
struct Queries {
  float* state;
  int64_t first;
  int64_t count;
  int width;

  [[nodiscard]] float* column(int64_t index) const {
    return state + index / width * QueryRows::count * width + index % width;
  }

  void begin(const Context& context, const Head& q) const {
    std::fill(state, column(round_up(count, width)), 0.0F);
    for (int64_t index = 0; index < count; ++index) {
      float values[head_width];
      context.load(q.row(first + index), head_width, values);
      float* to = column(index);
      for (int i = 0; i < head_width; ++i)
        to[(QueryRows::queries + i) * width] = values[i] * score_scale;
      to[QueryRows::largest * width] = std::numeric_limits<float>::lowest();
    }
  }

  void end(const Context& context, const Head& out) const {
    for (int64_t index = 0; index < count; ++index) {
      const float* from = column(index);
      const float total = from[QueryRows::total * width];
      const float scale = total == 0 ? 0 : 1 / total;
      float values[head_width];
      for (int i = 0; i < head_width; ++i)
        values[i] = from[(QueryRows::results + i) * width] * scale;
      context.store(values, head_width, out.row(first + index));
    }
  }
};

// Into how many tasks each head is cut: the fewest that leave little idle time at the end.
int64_t tasks_per_head(int64_t heads, int64_t panels, int64_t fewest, int64_t threads) {
  int64_t best = fewest;
  int64_t best_time = std::numeric_limits<int64_t>::max();
  for (int64_t parts = fewest; parts <= std::min(panels, fewest + 2 * threads); ++parts) {
    // Loading the keys and values costs about as much as half a panel.
    const int64_t time = ceil_div(heads * parts, threads) * (2 * ceil_div(panels, parts) + 1);
    if (time < best_time) {
      best_time = time;
      best = parts;
    }
  }
  return best;
}

}  // namespace

void execute(const Context& context, const Attention& attention, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::bf16) return attend_on_tiles(context, attention);
  const auto attend =
      arithmetic == Arithmetic::int16 ? context.integers.attend : context.floats.attend;
  const int width = context.floats.panel;
  const int64_t rows = attention.q.rows();
  const int64_t heads = attention.q.columns() / head_width;
  const int64_t all_heads = attention.q.shape[1] * heads;
  const int64_t panels = ceil_div(rows, width);
  const int64_t parts =
      tasks_per_head(all_heads, panels, ceil_div(rows, max_task_queries), context.team.threads());

  ScratchPlan plan;
  const auto keys = plan.add<float>(key_block * head_width);
  const auto values = plan.add<float>(key_block * head_width);
  const auto scores = plan.add<float>(key_block * width);
  const auto state = plan.add<float>(ceil_div(panels, parts) * QueryRows::count * width);

  context.team.run(all_heads * parts, plan, [&](int64_t task, Worker& worker) {
    const auto head_of = [&](const Tensor& tensor) {
      return Head(context, tensor, task / parts / heads, task / parts % heads);
    };
    const int64_t first = panels * (task % parts) / parts * width;
    const int64_t end = std::min(rows, panels * (task % parts + 1) / parts * width);
    const Queries queries{state.in(worker.scratch), first, end - first, width};
    queries.begin(context, head_of(attention.q));
    AttentionBlock block{.keys = keys.in(worker.scratch),
                         .values = values.in(worker.scratch),
                         .scores = scores.in(worker.scratch),
                         .state = queries.state,
                         .panels = static_cast<int>(ceil_div(queries.count, width))};
    for (int64_t key = 0; key < attention.k.rows(); key += key_block) {
      block.count = static_cast<int>(std::min<int64_t>(key_block, attention.k.rows() - key));
      block.first = key == 0;
      head_of(attention.k).load_block(key, key_block, block.keys);
      head_of(attention.v).load_block(key, key_block, block.values);
      attend(block);
    }
    queries.end(context, head_of(attention.out));
  });
}

}  // namespace harken::kernels::cpu
