#include <gtest/gtest.h>

#include <cmath>

#include "harken/error.h"
#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

void gate(Rig& rig, const Operand& x, float spread) {
  rig.expect_result(rig.program.glu(rig.input(x.shape, x.layout, {spread})), {.scale = 1});
}

}  // namespace

void add_glu_cases(Table& table) {
  const auto add = [&](const char* name, const Operand& x, DType type, float spread = 4) {
    table.add({"glu", name, [=](Rig& rig) { gate(rig, x, spread); }, type});
  };
  add("one_element", {{2}}, f32);
  add("empty", {{3, 0}}, f32);
  add("f16", {{2, 9, 2048}, half}, f16);
  add("odd", {{2, 3, 5, 14}, half_ragged}, f16);
  add("transposed", {{11, 74}, flipped}, f32);
  add("saturated", {{7, 256}}, f32, 200);
  table.add_random("glu", [](Rig& rig) {
    Shape shape = random_shape(rig.random);
    shape.back() *= 2;
    gate(rig, {shape, random_layout(rig.random)}, 4);
  });
}

TEST(glu_definition, gates_the_first_half_by_the_second) {
  Ops ops(tested_device());
  const Tensor x = ops.upload(std::vector<float>{6, 8, 0, std::log(3.0F)}, {1, 4});
  const std::vector<float> out = ops.download(ops.run([&](Program& p) { return p.glu(x); }));
  ASSERT_EQ(out.size(), 2U);
  EXPECT_NEAR(out[0], 3, 1e-5);
  EXPECT_NEAR(out[1], 6, 1e-5);
  EXPECT_THROW(Program().glu(x.slice(-1, 0, 3)), Error);
}

}  // namespace harken::kernels::testing
