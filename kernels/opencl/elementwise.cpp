// The operations that move or change each element once.
#include <algorithm>

#include "core/interleave.h"
#include "opencl/panels.h"
#include "opencl/plan.h"

namespace harken::kernels::opencl {
namespace {

HARKEN_OPENCL_SOURCE(elementwise);
HARKEN_OPENCL_SOURCE(gather);
HARKEN_OPENCL_SOURCE(scatter);
HARKEN_OPENCL_SOURCE(unfold);

enum class Kind { copy, add_repeat, fma_repeat };  // As cl/elementwise.cl numbers them.

int64_t rows_in(const Operand& operand) {
  return int64_t{operand.view.shape[0]} * operand.view.shape[1] * operand.view.shape[2];
}

int64_t quads_in(const Operand& operand) {
  return rows_in(operand) * divide_up(operand.view.shape[3], 4);
}

// Whether rows of x that lie `period` apart, counting through its planes, meet the same pattern.
bool repeats_every(int64_t period, const Operand& x, const Operand& pattern) {
  const int64_t rows = pattern.view.shape[2];
  const bool planes_align = rows_in(x) == x.view.shape[2] || x.view.shape[2] % rows == 0;
  return rows_in(pattern) == rows && period % rows == 0 && planes_align;
}

// A launch with a work-item for each quad.
Launch over_quads(const Hardware& hardware, const Source& source, const Operand& operand) {
  const int group = usual_group(hardware);
  const int64_t quads = quads_in(operand);
  return {source, divide_up(quads, group), group, worth_specialising(hardware, quads * 4)};
}

Launches elementwise(const Hardware& hardware, Kind kind, const Operand& x, const Operand& first,
                     const Operand& second = {}, float scale = 1, bool gelu = false) {
  constexpr int items = 4;
  const int group = usual_group(hardware);
  const int64_t quads = quads_in(x);
  const int64_t row_quads = quads / rows_in(x);
  const bool specialised = worth_specialising(hardware, quads * 4);
  const Operand& other = kind == Kind::fma_repeat ? second : first;
  const int64_t period = std::max(rows_in(first), rows_in(other));
  const bool same_pattern = kind != Kind::copy &&
                            rows_in(x) >= std::max<int64_t>(2 * period, 8) * items &&
                            repeats_every(period, x, first) && repeats_every(period, x, other);
  const int64_t stretch = period * row_quads;
  const int64_t step = same_pattern ? divide_up(group, stretch) * stretch : group;
  const int64_t groups = divide_up(divide_up(quads, step * items) * step, group);
  const Interleaving order(groups, int64_t{4} * group * (same_pattern ? 1 : items),
                           kind == Kind::copy ? 0 : 4 * stretch);
  return {Launch(elementwise_source, order.groups, group, specialised)
              .rolled(!specialised)
              .define("OPERATION", static_cast<int>(kind))
              .define("ITEMS", items)
              .define("SAME_PATTERN", same_pattern)
              .tensor("x", x)
              .tensor("first", first)
              .tensor("second", second)
              .integer(step)
              .integer(order.turns)
              .integer(order.period)
              .real(scale)
              .integer(gelu)
              .integer(0)};
}

// Dense tensors are copied as one row, so that their width does not limit the loads.
Tensor flattened(const Tensor& dense) {
  return restrided(dense, {1, 1, 1, dense.elements()}, {0, 0, 0, 1});
}

Tensor rows_outermost(const Tensor& rows) {
  return restrided(rows, {rows.rows(), 1, 1, rows.columns()}, {rows.strides[2], 0, 0, 1});
}

Launches scatter_pairs(const Hardware& hardware, const Tensor& indices, const Copy& first,
                       const Copy& second = {}) {
  return {over_quads(hardware, scatter_source, first.from)
              .tensor("indices", indices)
              .tensor("from", first.from)
              .tensor("to", first.to)
              .tensor("second_from", second.from)
              .tensor("second_to", second.to)};
}

}  // namespace

Launches plan(const Hardware& hardware, const Copy& copy) {
  if (copy.from.is_dense() && copy.to.is_dense()) {
    return elementwise(hardware, Kind::copy, flattened(copy.to), flattened(copy.from));
  }
  return elementwise(hardware, Kind::copy, copy.to, copy.from);
}

Launches plan(const Hardware& hardware, const Pack& pack) {
  return elementwise(hardware, Kind::copy, operand_of(*pack.to), pack.from);
}

Launches plan(const Hardware& hardware, const AddRepeat& add) {
  return elementwise(hardware, Kind::add_repeat, add.x, add.pattern, add.residual, add.scale,
                     add.gelu);
}

Launches plan(const Hardware& hardware, const FmaRepeat& fma) {
  return elementwise(hardware, Kind::fma_repeat, fma.x, fma.mul, fma.add);
}

Launches plan(const Hardware& hardware, const Scatter& scatter) {
  return scatter_pairs(hardware, scatter.indices, {scatter.from, scatter.to});
}

Launches plan(const Hardware& hardware, const CacheWrite& write) {
  return scatter_pairs(hardware, write.cells,
                       {rows_outermost(write.k), rows_outermost(write.cache.keys)},
                       {rows_outermost(write.v), rows_outermost(write.cache.values)});
}

Launches plan(const Hardware& hardware, const Gather& gather) {
  return {over_quads(hardware, gather_source, gather.out)
              .tensor("table", gather.weights ? operand_of(*gather.weights) : Operand(gather.table))
              .tensor("indices", gather.indices)
              .tensor("add", gather.add)
              .tensor("out", gather.out)
              .integer(gather.first_row)};
}

Launches plan(const Hardware& hardware, const Unfold& unfold) {
  const int group = usual_group(hardware);
  return {Launch(unfold_source, divide_up(unfold.out.elements(), group), group, false)
              .tensor("x", unfold.x)
              .tensor("out", unfold.out)
              .integer(unfold.taps)
              .integer(unfold.stride)};
}

}  // namespace harken::kernels::opencl
