#include <gtest/gtest.h>

#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {

void add_patches_cases(Table& table) {
  const auto add = [&](const char* name, const Operand& x, const Patches& shape, DType type) {
    const auto build = [=](Rig& rig) {
      rig.expect_result(rig.program.patches(rig.input(x.shape, x.layout), shape), {});
    };
    table.add({"patches", name, build, type});
  };
  add("one_element", {{1, 1, 1, 1}}, {.tall = 3, .wide = 3, .left = 1}, f32);
  add("pairs", {{2, 7, 10, 32}}, {.tall = 3, .wide = 5, .left = 1, .across = 4}, f32);
  add("dilated", {{3, 9, 1, 128}, half}, {.tall = 3, .dilation = 2}, f16);
  add("strided", {{2, 11, 1, 40}}, {.tall = 5, .down = 2}, f16);
  add("ragged", {{2, 5, 7, 3}, ragged}, {.tall = 3, .wide = 4, .left = 2, .across = 2}, f32);
  add("narrow", {{2, 9, 1, 5}}, {.tall = 3, .wide = 3, .left = 1, .down = 2, .dilation = 2}, f32);
  add("past_the_edge", {{1, 2, 3, 8}}, {.wide = 2, .left = 4}, f32);
  add("transposed", {{1, 4, 6, 9}, flipped}, {.tall = 3, .wide = 2, .down = 3}, f16);
}

TEST(patches_definition, lists_rows_and_then_places) {
  Ops ops(tested_device());
  const Tensor x = ops.upload(std::vector<float>{1, 2, 3, 4}, {1, 2, 2, 1});
  const Patches shape{.tall = 3, .wide = 3, .left = 1, .down = 2, .across = 2};
  EXPECT_EQ(ops.download(ops.run([&](Program& p) { return p.patches(x, shape); })),
            (std::vector<float>{0, 0, 0, 0, 1, 2, 0, 3, 4}));
}

}  // namespace harken::kernels::testing
