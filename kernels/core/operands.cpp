#include "core/operands.h"

#include <array>

namespace harken::kernels {
namespace {

Operands list(Copy& op) { return {{&op.from}, {&op.to}}; }
Operands list(Scatter& op) { return {{&op.from, &op.indices}, {&op.to}}; }
Operands list(Matmul& op) { return {{&op.a, &op.b, &op.bias, &op.add}, {&op.out}, &op.weights}; }
Operands list(Pack& op) { return {{&op.from}, {}, &op.to}; }
Operands list(AddRepeat& op) { return {{&op.x, &op.pattern, &op.residual}, {&op.x}}; }
Operands list(FmaRepeat& op) { return {{&op.x, &op.mul, &op.add}, {&op.x}}; }
Operands list(LogSpectrum& op) {
  return {{&op.samples, &op.spectrum.taper, &op.spectrum.filters}, {&op.out}};
}
Operands list(Unfold& op) { return {{&op.x}, {&op.out}}; }
Operands list(LayerNorm& op) { return {{&op.x, &op.norm.gain, &op.norm.bias}, {&op.out}}; }
Operands list(Gather& op) { return {{&op.table, &op.indices, &op.add}, {&op.out}, &op.weights}; }
Operands list(Attention& op) { return {{&op.q, &op.k, &op.v}, {&op.out}}; }
Operands list(CacheWrite& op) {
  return {{&op.k, &op.v, &op.cells}, {&op.cache.keys, &op.cache.values}};
}
Operands list(SelfAttention& op) {
  return {{&op.q, &op.cache.keys, &op.cache.values, &op.table.table, &op.table.starts,
           &op.table.positions},
          {&op.out}};
}
Operands list(CrossAttention& op) { return {{&op.q, &op.slots}, {&op.out}}; }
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
  constexpr std::array names{"copy",           "scatter",         "matmul",       "pack",
                             "add_repeat",     "fma_repeat",      "log_spectrum", "unfold",
                             "layer_norm",     "gather",          "attention",    "cache_write",
                             "self_attention", "cross_attention", "pick"};
  static_assert(names.size() == std::variant_size_v<Operation>);
  return names[operation.index()];
}

}  // namespace harken::kernels
