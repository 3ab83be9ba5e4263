#include <gtest/gtest.h>

#include <cmath>

#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

void step(Rig& rig, int64_t rows, int64_t width, const Layout& layout, float spread) {
  const Tensor cell = rig.input({rows, width}, layout, {3});
  const Tensor hidden = rig.output({rows, width}, layout);
  rig.program.lstm_cell(rig.input({rows, 4 * width}, layout, {spread}), cell, hidden);
  rig.expect(cell, {.scale = 2});
  rig.expect(hidden, {.scale = 2});
}

}  // namespace

void add_lstm_cell_cases(Table& table) {
  table.add({"lstm_cell", "rows", [](Rig& rig) { step(rig, 5, 640, {}, 4); }});
  table.add({"lstm_cell", "ragged", [](Rig& rig) { step(rig, 3, 24, half_ragged, 4); }});
  table.add({"lstm_cell", "saturated", [](Rig& rig) { step(rig, 2, 64, {}, 300); }});
}

TEST(lstm_cell_definition, takes_the_gates_in_order) {
  Ops ops(tested_device());
  std::vector<float> gates;
  for (const float gate : {0.0F, std::log(3.0F), 50.0F, -std::log(3.0F)})
    gates.insert(gates.end(), 8, gate);
  const Tensor sums = ops.upload(gates, {1, 32});
  const Tensor cell = ops.upload(std::vector<float>(8, 2), {1, 8});
  const std::vector<float> hidden = ops.download(ops.run([&](Program& p) {
    Tensor out = p.scratch(DType::f32, {1, 8});
    p.lstm_cell(sums, cell, out);
    return out;
  }));
  EXPECT_NEAR(ops.download(cell).at(7), (0.75 * 2) + 0.5, 1e-5);
  EXPECT_NEAR(hidden.at(7), 0.25 * std::tanh(2.0), 1e-5);
}

}  // namespace harken::kernels::testing
