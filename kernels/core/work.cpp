#include "core/work.h"

#include <algorithm>
#include <cmath>

#include "core/layout.h"

namespace harken::kernels {
namespace {

double count(const Tensor& tensor) { return static_cast<double>(tensor.elements()); }

// Broadcast elements are read once.
double bytes_of(const Tensor& tensor) {
  auto bytes = static_cast<double>(tensor ? size_of(tensor.type) : 0);
  for (int axis = 0; axis < 4; ++axis) {
    if (tensor.strides[axis] != 0) bytes *= static_cast<double>(tensor.shape[axis]);
  }
  return bytes;
}

double touched_bytes(const Operation& operation) {
  const Footprint touched = footprint(operation);
  double bytes = 0;
  for (const Tensor& tensor : touched.reads) bytes += bytes_of(tensor);
  for (const Tensor& tensor : touched.writes) bytes += bytes_of(tensor);
  return bytes;
}

Work cross_attention_work(const CrossAttention& op) {
  const MemorySpec& spec = op.memory->spec;
  const bool folded = spec.form == MemoryForm::folded;
  const double passes = std::ceil(static_cast<double>(op.q.rows()) / op.run);
  const auto sequence =
      static_cast<double>(spec.frames * op.q.columns() * (spec.rounded ? 1 : size_of(spec.type)));
  return {.flops = 4 * count(op.q) * static_cast<double>(spec.frames),
          .bytes = (passes * sequence * (folded ? 1 : 2)) + (2 * bytes_of(op.q))};
}

}  // namespace

Work work_of(const Operation& operation) {
  if (const auto* op = std::get_if<Matmul>(&operation)) {
    return {.flops = 2 * count(op->out) * static_cast<double>(op->a.columns()),
            .bytes = touched_bytes(operation) +
                     static_cast<double>(op->weights ? op->weights->bytes() : 0)};
  }
  if (const auto* op = std::get_if<Attention>(&operation)) {
    return {.flops = 4 * count(op->q) * static_cast<double>(op->k.rows()),
            .bytes = touched_bytes(operation)};
  }
  if (const auto* op = std::get_if<RelativeAttention>(&operation)) {
    // Lengths are known only to the device, so this takes each to be as long as it may.
    const auto longest = static_cast<double>(std::min(op->reach(), op->out.rows()));
    return {.flops = 6 * count(op->out) * longest, .bytes = touched_bytes(operation)};
  }
  if (const auto* op = std::get_if<CrossAttention>(&operation)) return cross_attention_work(*op);
  if (const auto* op = std::get_if<SelfAttention>(&operation))
    return {.bytes = 4 * bytes_of(op->q)};
  if (const auto* op = std::get_if<CacheWrite>(&operation)) return {.bytes = 4 * bytes_of(op->k)};
  if (const auto* op = std::get_if<Recode>(&operation)) return {.bytes = 3 * count(op->values)};
  if (const auto* op = std::get_if<gpu::Launch>(&operation)) {
    // These two touch only the part of their large operand that the indices name.
    const std::string_view kernel = op->kernel;
    if (kernel == "scatter") return {.bytes = 2 * bytes_of(op->get("from"))};
    if (kernel == "gather")
      return {.bytes = (2 * bytes_of(op->get("result"))) + bytes_of(op->get("add"))};
  }
  return {.bytes = touched_bytes(operation)};
}

Work work_of(std::span<const Step> steps) {
  Work total;
  std::vector<Tensor> computed;
  for (const Step& step : steps) {
    const Work work = work_of(step.operation);
    total.flops += work.flops;
    total.bytes += work.bytes;
    const Footprint touched = footprint(step.operation);
    for (const Tensor& read : touched.reads) {
      const auto holds = [&](const Tensor& own) { return same_view(own, read); };
      if (std::ranges::any_of(computed, holds)) total.bytes -= bytes_of(read);
    }
    computed = touched.writes;
  }
  return total;
}

}  // namespace harken::kernels
