#include <gtest/gtest.h>

#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {

void add_moments_cases(Table& table) {
  const auto add = [&](const char* name, const Operand& x, Range range, DType type) {
    const Tolerance tolerance{.scale = 2, .terms = x.shape[1]};
    const auto statistics = [=](Rig& rig) {
      rig.expect_result(rig.program.moments(rig.input(x.shape, x.layout, range)), tolerance);
    };
    const auto norm = [=](Rig& rig) {
      const Tensor input = rig.input(x.shape, x.layout, range);
      const Tensor terms = rig.input({2, x.shape[2]});
      // The mean is rounded at its own size.
      rig.expect_result(rig.program.instance_norm(input, terms, 1e-5F, 0.01F),
                        {.scale = 2 + std::abs(range.mean), .terms = x.shape[1]});
    };
    table.add({"moments", name, statistics, type});
    table.add({"instance_norm", name, norm, type});
  };
  add("one_row", {{2, 1, 3}}, {}, f32);
  add("long", {{2, 1773, 64}, half}, {}, f16);
  add("far_from_zero", {{3, 90, 9}, ragged}, {1, 1000}, f32);
  add("constant", {{1, 40, 8}, half}, {0, -16.5F}, f32);
  add("transposed", {{2, 17, 600}, flipped}, {}, f32);
}

TEST(moments_definition, divides_by_the_count) {
  Ops ops(tested_device());
  const Tensor x = ops.upload(std::vector<float>{2, 8}, {1, 2, 1});
  const Tensor terms = ops.upload(std::vector<float>{10, 1}, {2, 1});
  const std::vector<float> both = ops.download(ops.run([&](Program& p) { return p.moments(x); }));
  EXPECT_NEAR(both.at(0), 5, 1e-5);
  EXPECT_NEAR(both.at(1), 3, 1e-5);
  const std::vector<float> out =
      ops.download(ops.run([&](Program& p) { return p.instance_norm(x, terms, 16, 0.5F); }));
  EXPECT_NEAR(out.at(0), -2.5, 1e-5);
  EXPECT_NEAR(out.at(1), 7, 1e-5);
}

}  // namespace harken::kernels::testing
