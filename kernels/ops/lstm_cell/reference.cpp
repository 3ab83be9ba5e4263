#include "reference/reference.h"

namespace harken::kernels::reference {

void lstm_cell(const gpu::Launch& op) {
  const Tensor &gates = op.get("gates"), &cell = op.get("cell");
  for_each_index(cell.shape, [&](const Index& at) {
    const auto gate = [&](int n) {
      return double{load(gates, {0, 0, at[2], (n * cell.columns()) + at[3]})};
    };
    const auto open = [&](int n) { return activate(Activation::sigmoid, gate(n)); };
    const double state = (open(1) * load(cell, at)) + (open(0) * std::tanh(gate(2)));
    store(cell, at, state);
    store(op.get("hidden"), at, open(3) * std::tanh(state));
  });
}

}  // namespace harken::kernels::reference
