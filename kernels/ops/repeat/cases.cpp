// add_repeat and fma_repeat.
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

Tensor make(Rig& rig, const Operand& operand) {
  return rig.input(operand.shape, operand.layout, {2});
}

struct Repeat {
  Operand x, first, second;  // For add_repeat, `second` gives only the residual's layout.
  bool residual = false;
  float scale = 1;
  bool gelu = false;
};

void add_repeat(Rig& rig, const Repeat& repeat) {
  const Tensor x = make(rig, repeat.x);
  AddRepeatOptions options{.scale = repeat.scale, .gelu = repeat.gelu};
  if (repeat.residual) options.residual = make(rig, {repeat.x.shape, repeat.second.layout});
  rig.program.add_repeat(x, make(rig, repeat.first), options);
  rig.expect(x, {.scale = 2});
}

void fma_repeat(Rig& rig, const Repeat& repeat) {
  const Tensor x = make(rig, repeat.x);
  const Tensor mul = make(rig, repeat.first);
  rig.program.fma_repeat(x, mul, make(rig, repeat.second));
  rig.expect(x, {});
}

Repeat random_repeat(Random& random) {
  const Shape shape = random_shape(random);
  const auto pattern = [&] {
    Operand operand{shape, random_layout(random)};
    for (int64_t& size : operand.shape)
      size = random.among<int64_t>({1, size, random.between(1, size + 1)});
    return operand;
  };
  return {{shape, random_layout(random)}, pattern(),       pattern(), random.one_in(2),
          random.among({1.0F, -0.7F}),    random.one_in(3)};
}

}  // namespace

void add_repeat_cases(Table& table) {
  const auto add = [&](const char* name, const Repeat& repeat) {
    table.add({"add_repeat", name, [=](Rig& rig) { add_repeat(rig, repeat); }});
    table.add({"fma_repeat", name, [=](Rig& rig) { fma_repeat(rig, repeat); }});
  };
  add("one_element", {{{1}}, {{1}}, {{1}}});
  add("empty", {{{3, 0}}, {{1}}, {{1}}});
  add("row", {{{37, 384}}, {{384}}, {{384}}, true});
  add("column", {{{37, 132}}, {{37, 1}}, {{1}}, false, 0.5F});
  add("narrow", {{{9, 1024}}, {{4}}, {{32}}, true, 1, true});
  add("wide", {{{3, 4100}}, {{2, 2050}}, {{4100}}});
  add("not_dividing", {{{2, 5, 7, 101}}, {{2, 3, 7}}, {{2, 1, 4, 13}}, true, -1.5F, true});
  add("large_period", {{{167, 1028}}, {{67, 1028}}, {{70, 1028}}});
  add("many_periods", {{{3, 90, 36}}, {{15, 36}}, {{5, 36}}, true});
  add("many_large_periods", {{{541, 1028}}, {{65, 1028}}, {{1028}}});
  add("larger_pattern", {{{3, 10}}, {{2, 5, 17}}, {{11}}});
  add("strided", {{{3, 11, 29}, ragged}, {{4, 29}, flipped}, {{5}, {.step = 2}}, true});
  add("transposed", {{{40, 36}, flipped}, {{36}}, {{40, 1}}, true});
  add("f16", {{{16, 256}, half}, {{256}, half}, {{8}, half}, true});
  add("f16_odd", {{{5, 33}, half_ragged}, {{33}}, {{2, 3}, half_ragged}, true, 2, true});
  table.add_random("add_repeat", [](Rig& rig) { add_repeat(rig, random_repeat(rig.random)); });
  table.add_random("fma_repeat", [](Rig& rig) { fma_repeat(rig, random_repeat(rig.random)); });

  if (!table.large) return;
  add("large_rows", {{{4, 1500, 1280}}, {{1500, 1280}}, {{1280}}, true});
  add("large_many_rows", {{{70001, 36}}, {{7, 5}}, {{70001, 1}}});
}

}  // namespace harken::kernels::testing
