// Questions that back ends ask before they fuse neighbouring steps into one kernel.
#pragma once

#include <optional>
#include <span>

#include "core/backend.h"
#include "core/layout.h"

namespace harken::kernels {

// Null where there is no such step, or it is another operation.
template <typename Op>
const Op* step_as(std::span<const Step> steps, size_t index) {
  return index < steps.size() ? std::get_if<Op>(&steps[index].operation) : nullptr;
}

// The second step, if it is a product whose left factor is `output`, the first's, and nothing else
// reads that.
inline const Matmul* sole_reader(std::span<const Step> steps, const Tensor& output) {
  const auto* op = step_as<Matmul>(steps, 1);
  return op != nullptr && steps[0].feeds_only_next && same_view(op->a, output) ? op : nullptr;
}

// The first column of `part` in `whole`, if it is a band of its columns.
inline std::optional<int> column_within(const Tensor& part, const Tensor& whole) {
  const int64_t first = part.offset - whole.offset;
  const bool inside = first >= 0 && first + part.columns() <= whole.columns();
  if (!inside || !same_view(part, whole.slice(-1, first, part.columns()))) return std::nullopt;
  return static_cast<int>(first);
}

}  // namespace harken::kernels
