#include <gtest/gtest.h>

#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {

void add_affine_cases(Table& table) {
  // An empty shape leaves that term out.
  const auto add = [&](const char* name, const Operand& x, const Shape& gain, const Shape& shift,
                       float slope) {
    const auto build = [=](Rig& rig) {
      const auto term = [&](const Shape& shape) {
        return shape.empty() ? Tensor{} : rig.input(shape);
      };
      const Tensor input = rig.input(x.shape, x.layout);
      const Affine terms{term(gain), term(shift), slope, rig.output(x.shape, x.layout)};
      rig.expect(rig.program.affine(input, terms), {.scale = 1});
    };
    table.add({"affine", name, build});
  };
  add("one_element", {{1}}, {}, {}, 0.01F);
  add("batch_norm", {{2, 9, 544}, half}, {544}, {544}, 0);
  add("long_rows", {{2, 3, 2100}, ragged}, {}, {3, 2100}, 0);
  add("gate", {{3, 7, 32}, {.gap = 96}}, {3, 1, 32}, {}, 1);
  add("residual", {{2, 3, 5, 13}, half_ragged}, {}, {2, 3, 5, 13}, 0);
  add("transposed", {{11, 37}, flipped}, {1}, {11, 1}, -1);
}

TEST(affine_definition, bends_after_the_shift) {
  Ops ops(tested_device());
  const Tensor x = ops.upload(std::vector<float>{1, 4}, {2});
  const Affine terms{ops.upload(std::vector<float>{2}, {1}),
                     ops.upload(std::vector<float>{-6}, {1}), 0.5F};
  EXPECT_EQ(ops.download(ops.run([&](Program& p) { return p.affine(x, terms); })),
            (std::vector<float>{-2, 2}));
}

}  // namespace harken::kernels::testing
