#include <algorithm>

#include "opencl/plan.h"

namespace harken::kernels::opencl {
namespace {

HARKEN_OPENCL_SOURCE(attention);
HARKEN_OPENCL_SOURCE(merge_splits);
HARKEN_OPENCL_SOURCE(row_attention);

constexpr int row_group = 128;
// The most rows that share a pass over a slot: the usual number of beams.
constexpr int shared_rows = 5;
constexpr size_t partial_bytes = 17 * sizeof(float) * 4;

// [clips, T, heads * 64] as [clips, heads, T, 64].
Tensor by_head(const Tensor& t) {
  return restrided(t, {t.shape[1], t.columns() / head_width, t.rows(), head_width},
                   {t.strides[1], head_width, t.strides[2], 1});
}

struct RowAttention {
  Tensor q, keys, values, indices, table, positions, out;
  int run = 1;
  int64_t splits = 1;
  int64_t span = 0;  // Keys in a split.
};

Launches plan_rows(const Hardware& hardware, const RowAttention& a) {
  const int64_t heads = a.q.rows() * (a.q.columns() / head_width);
  const size_t bytes = a.splits == 1 ? 0 : heads * a.splits * partial_bytes;
  // These have few combinations of types, and their loads overlap only when the type is known.
  const bool specialised = hardware.planned_as != DeviceKind::software;
  Launches launches{Launch(row_attention_source, heads * a.splits, row_group, specialised)
                        .define("CROSS", !a.table)
                        .define("ROWS", a.run == 1 ? 1 : shared_rows)
                        .tensor("q", a.q)
                        .tensor("keys", a.keys)
                        .tensor("values", a.values)
                        .tensor("indices", a.indices)
                        .tensor("table", a.table)
                        .tensor("positions", a.positions)
                        .tensor("out", a.out)
                        .workspace("partials", bytes)
                        .integers({{"splits", a.splits}, {"span", a.span}, {"run", a.run}})};
  if (a.splits > 1) {
    launches.push_back(
        Launch(merge_splits_source, ceil_div(a.out.elements() / 4, row_group), row_group, false)
            .workspace("partials", bytes)
            .tensor("out", a.out)
            .integers({{"splits", a.splits}}));
  }
  return launches;
}

}  // namespace

Launches plan(const Hardware& hardware, const Attention& attention,
              const std::string& /*variant*/) {
  // Two work-items to a query. 64 queries take 37 KiB of local memory, and 32 take 26.
  const int queries = hardware.local_bytes >= size_t{40} << 10 ? 64 : 32;
  const Tensor q = by_head(attention.q);
  const int64_t groups = q.shape[0] * q.shape[1] * ceil_div(q.rows(), queries);
  return {Launch(attention_source, groups, queries * 2, worth_specialising(hardware, q.elements()))
              .tensor("q", q)
              .tensor("k", by_head(attention.k))
              .tensor("v", by_head(attention.v))
              .tensor("out", by_head(attention.out))};
}

Launches plan(const Hardware& hardware, const SelfAttention& attention,
              const std::string& /*variant*/) {
  return plan_rows(hardware, {.q = attention.q,
                              .keys = by_head(attention.cache.keys),
                              .values = by_head(attention.cache.values),
                              .indices = attention.table.starts,
                              .table = attention.table.table,
                              .positions = attention.table.positions,
                              .out = attention.out});
}

Launches plan(const Hardware& hardware, const CrossAttention& attention,
              const std::string& /*variant*/) {
  // The keys are split until every compute unit has several groups.
  const int run = std::max(attention.run, 1);
  const int64_t passes = ceil_div(attention.q.rows(), std::min(run, shared_rows)) *
                         (attention.q.columns() / head_width);
  const int64_t steps = ceil_div(attention.memory->spec.frames, row_group);
  const int64_t steps_per_split = ceil_div(steps, ceil_div(hardware.compute_units * 16, passes));
  return plan_rows(hardware, {.q = attention.q,
                              .keys = attention.memory->keys[attention.layer],
                              .values = attention.memory->values[attention.layer],
                              .indices = attention.slots,
                              .out = attention.out,
                              .run = run,
                              .splits = ceil_div(steps, steps_per_split),
                              .span = steps_per_split * row_group});
}

}  // namespace harken::kernels::opencl
