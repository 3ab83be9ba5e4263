#include <gtest/gtest.h>

#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {

void add_max_pool_cases(Table& table) {
  const auto add = [&](const char* name, const Operand& x, int size, bool magnitudes, DType type) {
    const auto build = [=](Rig& rig) {
      rig.expect_result(rig.program.max_pool(rig.input(x.shape, x.layout), size, magnitudes), {});
    };
    table.add({"max_pool", name, build, type});
  };
  add("one_element", {{1, 1, 1}}, 1, true, f32);
  add("too_short", {{2, 2, 8}}, 3, false, f32);
  add("magnitudes", {{2, 31, 80}, half}, 3, true, f16);
  add("ragged", {{3, 14, 13}, ragged}, 4, false, f16);
  add("transposed", {{2, 9, 12}, flipped}, 2, false, f32);
}

TEST(max_pool_definition, drops_the_rows_that_are_left_over) {
  Ops ops(tested_device());
  const Tensor x = ops.upload(std::vector<float>{-5, -2, 1, 3, 9}, {1, 5, 1});
  const auto pooled = [&](bool magnitudes) {
    return ops.download(ops.run([&](Program& p) { return p.max_pool(x, 2, magnitudes); }));
  };
  EXPECT_EQ(pooled(false), (std::vector<float>{-2, 3}));
  EXPECT_EQ(pooled(true), (std::vector<float>{5, 3}));
}

}  // namespace harken::kernels::testing
