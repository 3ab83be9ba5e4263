// out = softmax(q k^T / 8) v on the AMX tier, a clip at a time.
//
// The team first packs every head's keys and values into memory that it shares. A thread then keeps
// one head in its second-level cache, and takes that head's queries amx_side at a time.
#include "cpu/amx.h"
#include "cpu/context.h"

namespace harken::kernels::cpu {
namespace {

// The rows of one clip, amx_side at a time.
class Clip {
 public:
  Clip(const Context& context, const Tensor& tensor, int64_t clip)
      : context_(context), tensor_(tensor), offset_(clip * tensor.strides[1]) {}

  // Where results for them should go: their own place, or else `staged`.
  [[nodiscard]] HeadRows place(int64_t head, int64_t first, float* staged) const {
    const auto count = static_cast<int>(std::min<int64_t>(amx_side, tensor_.rows() - first));
    if (!is_direct()) return {staged, head_width, count};
    return {reinterpret_cast<float*>(row(head, first).start), tensor_.strides[2], count};
  }

  [[nodiscard]] HeadRows read(int64_t head, int64_t first, float* staged) const {
    const HeadRows rows = place(head, first, staged);
    for (int i = 0; !is_direct() && i < rows.count; ++i)
      context_.load(row(head, first + i), head_width, staged + i * head_width);
    return rows;
  }

  void write(int64_t head, int64_t first, const HeadRows& rows) const {
    for (int i = 0; !is_direct() && i < rows.count; ++i)
      context_.store(rows.start + i * head_width, head_width, row(head, first + i));
  }

  // Rows are too far apart for the processor to see a stream, so they are asked for.
  void fetch(int64_t head, int64_t first) const {
    for (int64_t i = first; i < std::min(first + amx_side, tensor_.rows()); ++i) {
      const std::byte* start = row(head, i).start;
      for (size_t byte = 0; byte < head_width * size_of(tensor_.type); byte += line_bytes)
        __builtin_prefetch(start + byte, 0, 2);
    }
  }

  // The mean of a few evenly spread rows.
  void centre(int64_t head, float* to) const {
    constexpr int64_t samples = 16;
    std::fill_n(to, head_width, 0.0F);
    for (int64_t sample = 0; sample < samples; ++sample) {
      float values[head_width];
      context_.load(row(head, sample * tensor_.rows() / samples), head_width, values);
      for (int i = 0; i < head_width; ++i) to[i] += values[i] / samples;
    }
  }

 private:
  [[nodiscard]] bool is_direct() const {
    return tensor_.type == DType::f32 && tensor_.strides[3] == 1;
  }

  [[nodiscard]] Run row(int64_t head, int64_t index) const {
    return run_at(tensor_, offset_ + index * tensor_.strides[2]).from(head * head_width);
  }

  const Context& context_;
  const Tensor& tensor_;
  int64_t offset_;
};

}  // namespace

void attend_on_tiles(const Context& context, const Attention& attention) {
  const int64_t heads = attention.q.columns() / head_width;
  const int64_t keys = attention.k.rows();
  const int64_t runs = ceil_div(keys, amx_side);

  ScratchPlan common;
  const auto centres = common.add<float>(heads * head_width);
  const auto packed = common.add<float>(heads * runs * amx_run_words);
  std::byte* shared = context.team.common(common);
  const auto centre = [&](int64_t head) { return centres.in(shared) + head * head_width; };
  const auto run_of = [&](int64_t head, int64_t run) {
    return packed.in(shared) + (head * runs + run) * amx_run_words;
  };
  ScratchPlan plan;
  const auto first_rows = plan.add<float>(amx_side * head_width);
  const auto second_rows = plan.add<float>(amx_side * head_width);

  for (int64_t clip = 0; clip < attention.q.shape[1]; ++clip) {
    const Clip q(context, attention.q, clip), k(context, attention.k, clip);
    const Clip v(context, attention.v, clip), out(context, attention.out, clip);
    context.team.run(heads, plan, [&](int64_t head, Worker&) { k.centre(head, centre(head)); });
    context.for_groups(runs, heads, 2, plan, [&](int64_t run, int64_t head, Worker& worker) {
      if (head + 1 < heads) k.fetch(head + 1, run * amx_side), v.fetch(head + 1, run * amx_side);
      context.amx->pack(k.read(head, run * amx_side, first_rows.in(worker.scratch)),
                        v.read(head, run * amx_side, second_rows.in(worker.scratch)), centre(head),
                        run_of(head, run));
    });
    const int64_t parts = ceil_div(attention.q.rows(), amx_side);
    context.for_groups(heads, parts, 2, plan, [&](int64_t head, int64_t part, Worker& worker) {
      const int64_t first = part * amx_side;
      const HeadRows results = out.place(head, first, second_rows.in(worker.scratch));
      q.fetch(head, first + amx_side);
      out.fetch(head, first);
      context.amx->attend(q.read(head, first, first_rows.in(worker.scratch)), run_of(head, 0), keys,
                          results);
      out.write(head, first, results);
    });
  }
}

}  // namespace harken::kernels::cpu
