#include <gtest/gtest.h>

#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {

void add_logarithm_cases(Table& table) {
  const auto add = [&](const char* name, const Operand& x, Range range) {
    const auto build = [=](Rig& rig) {
      const Tensor input = rig.input(x.shape, x.layout, range);
      rig.expect_result(rig.program.logarithm(input, 1e-7F), {.scale = 1});
    };
    table.add({"logarithm", name, build});
  };
  add("powers", {{2, 20, 80}}, {1e6F, 1e6F});
  add("floored", {{3, 13}, half_ragged}, {});
  add("transposed", {{11, 37}, flipped}, {1e-6F});
}

TEST(logarithm_definition, is_natural_and_floored) {
  Ops ops(tested_device());
  const Tensor x = ops.upload(std::vector<float>{-3, 7.389056F}, {2});
  const std::vector<float> out =
      ops.download(ops.run([&](Program& p) { return p.logarithm(x, 1); }));
  EXPECT_NEAR(out.at(0), 0, 1e-6);
  EXPECT_NEAR(out.at(1), 2, 1e-5);
}

}  // namespace harken::kernels::testing
