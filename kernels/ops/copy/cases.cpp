// The cases of cache_write and cross_attention, in tests/, cover more of scatter.
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

void copy(Rig& rig, const Operand& from, const Operand& to) {
  const Tensor out = rig.output(to.shape, to.layout);
  rig.program.copy(rig.input(from.shape, from.layout, {2}), out);
  rig.expect(out, {});
}

}  // namespace

void add_copy_cases(Table& table) {
  const auto add = [&](const char* name, const Operand& from, const Operand& to) {
    table.add({"copy", name, [=](Rig& rig) { copy(rig, from, to); }});
  };
  add("scalar", {}, {});
  add("empty", {{0, 3}}, {{0, 3}});
  add("dense", {{4099}}, {{4099}});
  add("narrowing", {{33, 64}}, {{33, 64}, half});
  add("widening", {{7, 13}, half_ragged}, {{7, 13}, ragged});
  add("f16_odd", {{5, 7}, half}, {{5, 7}, half_ragged});
  add("transposing", {{2, 3, 37, 41}, flipped}, {{2, 3, 37, 41}, {.type = f16, .step = 2}});
  add("transposing_to_rows", {{2, 3, 37, 41}, flipped}, {{2, 3, 37, 41}, half_ragged});
  add("broadcast", {{3, 1, 5}}, {{2, 3, 4, 5}, ragged});
  table.add({"scatter", "rows", [](Rig& rig) {
               const Tensor to = rig.input({6, 21}, ragged);
               rig.program.scatter(rig.input({3, 21}, half), rig.words({5, -1, 0}), to);
               rig.expect(to, {});
             }});
  table.add_random("copy", [](Rig& rig) {
    const Shape shape = random_shape(rig.random);
    const Operand from{shape, random_layout(rig.random)};
    copy(rig, from, {shape, random_layout(rig.random)});
  });
  if (table.large) add("large_many_groups", {{70001, 257}}, {{70001, 257}, half_ragged});
}

}  // namespace harken::kernels::testing
