#include "tests/table.h"

namespace harken::kernels::testing {

void add_unfold_cases(Table& table) {
  const auto add = [&](const char* name, const Shape& shape, const Layout& layout, int taps,
                       int stride, DType type) {
    const auto build = [=](Rig& rig) {
      rig.expect_result(rig.program.unfold(rig.input(shape, layout), taps, stride), {});
    };
    table.add({"unfold", name, build, type});
  };
  add("one_element", {1, 1, 1}, {}, 3, 1, f32);
  add("one_tap", {2, 9, 5}, {}, 1, 4, f32);
  add("narrowing", {2, 50, 80}, {}, 3, 1, f16);
  add("stride_two", {2, 50, 64}, half, 3, 2, f16);
  add("odd", {3, 13, 7}, {.type = f16, .offset = 1}, 5, 2, f16);
  add("widening", {1, 11, 3}, half_ragged, 7, 3, f32);
  add("transposed", {2, 9, 12}, flipped, 3, 2, f32);
  if (table.large) add("large", {2, 3000, 1280}, half, 3, 2, f16);
}

}  // namespace harken::kernels::testing
