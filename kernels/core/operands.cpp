#include "core/operands.h"

#include <array>

namespace harken::kernels {
namespace {

Operands list(gpu::Launch& op) {
  Operands found;
  for (gpu::Argument& argument : op.arguments) {
    if (auto* packed = std::get_if<gpu::Packed>(&argument.value)) found.panels = packed;
    auto* tensor = std::get_if<Tensor>(&argument.value);
    if (tensor == nullptr || !*tensor) continue;
    if (argument.type != "Output") found.reads.push_back(tensor);
    if (argument.is_written()) found.writes.push_back(tensor);
  }
  return found;
}
Operands list(Matmul& op) { return {{&op.a, &op.b, &op.bias, &op.add}, {&op.out}, &op.weights}; }
Operands list(LogSpectrum& op) {
  return {{&op.samples, &op.spectrum.taper, &op.spectrum.filters}, {&op.out}};
}
Operands list(LayerNorm& op) { return {{&op.x, &op.norm.gain, &op.norm.bias}, {&op.out}}; }
Operands list(Attention& op) { return {{&op.q, &op.k, &op.v}, {&op.out}}; }
Operands list(RelativeAttention& op) {
  return {{&op.qkv, &op.positions, &op.biases, &op.bounds}, {&op.out}};
}
Operands list(CacheWrite& op) {
  return {{&op.k, &op.v, &op.cells}, {&op.cache.keys, &op.cache.values}};
}
Operands list(SelfAttention& op) {
  return {{&op.q, &op.cache.keys, &op.cache.values, &op.table.table, &op.table.starts,
           &op.table.positions},
          {&op.out}};
}
Operands list(CrossAttention& op) { return {{&op.q, &op.slots}, {&op.out}}; }
Operands list(Recode& op) {
  if (op.storing) return {{&op.values, &op.slots}, {&op.levels, &op.peaks}};
  return {{&op.levels, &op.peaks, &op.slots}, {&op.values}};
}
Operands list(Pick& op) { return {{&op.scores, &op.rules, &op.masks}, {&op.out}}; }

}  // namespace

Operands operands(Operation& operation) {
  Operands found = std::visit([](auto& op) { return list(op); }, operation);
  std::erase_if(found.reads, [](const Tensor* tensor) { return !*tensor; });
  if (found.panels != nullptr && *found.panels == nullptr) found.panels = nullptr;
  return found;
}

Footprint footprint(const Operation& operation) {
  Operation copy = operation;
  const Operands found = operands(copy);
  Footprint result;
  for (const Tensor* tensor : found.reads) result.reads.push_back(*tensor);
  for (const Tensor* tensor : found.writes) result.writes.push_back(*tensor);
  if (const auto* cross = std::get_if<CrossAttention>(&operation)) {
    const MemoryState& memory = *cross->memory;
    const bool folded = memory.spec.form == MemoryForm::folded;
    result.reads.push_back(folded ? memory.sequences : memory.keys[cross->layer]);
    result.reads.push_back(folded ? memory.spec.layers[cross->layer].value_bias
                                  : memory.values[cross->layer]);
  }
  return result;
}

const char* name_of(const Operation& operation) {
  if (const auto* launch = std::get_if<gpu::Launch>(&operation)) return launch->kernel;
  constexpr std::array names{"",
                             "matmul",
                             "log_spectrum",
                             "layer_norm",
                             "attention",
                             "cache_write",
                             "self_attention",
                             "cross_attention",
                             "pick",
                             "relative_attention",
                             "recode"};
  static_assert(names.size() == std::variant_size_v<Operation>);
  return names[operation.index()];
}

}  // namespace harken::kernels
