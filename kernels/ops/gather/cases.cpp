#include <cmath>

#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

// Both ends of the table, a repeat and a negative index; others on the replay.
Tensor indices_into(Rig& rig, int32_t rows) {
  Tensor indices = rig.words({rows - 1, 0, -1, rows / 2, rows / 2, rows / 3, rows * 5 / 6});
  rig.change_for_replay(indices, {-7, rows / 4, rows - 1, 0, rows * 2 / 3, -1, rows / 5});
  return indices;
}

}  // namespace

void add_gather_cases(Table& table) {
  const auto add = [&](const char* name, const Shape& shape, const Layout& layout,
                       const Shape& added) {
    table.add({"gather", name, [=](Rig& rig) {
                 const Tensor rows = rig.input(shape, layout);
                 const Tensor addend = added.empty() ? Tensor{} : rig.input(added, ragged);
                 const Tensor indices = indices_into(rig, static_cast<int32_t>(shape[0]));
                 rig.expect_result(rig.program.gather(rows, indices, addend), {});
               }});
  };
  add("one_element", {1, 1}, {}, {});
  add("rows", {448, 384}, {}, {});
  add("f16_odd", {11, 37}, half_ragged, {});
  add("with_add", {29, 131}, ragged, {7, 131});
  add("f16_with_one_row", {29, 64}, half, {64});
  add("wide", {3, 96000}, half, {});

  const auto add_packed = [&](const std::string& name, int32_t rows, int64_t columns,
                              const Encoding& encoding, size_t limit) {
    const auto build = [=](Rig& rig) {
      const PackedMatrix weights = rig.matrix(rows, columns, encoding, std::sqrt(columns * 1.0F));
      const Tensor addend = encoding.group == 64 ? Tensor{} : rig.input({7, columns}, half);
      rig.expect_result(rig.program.gather(weights, indices_into(rig, rows), addend), {2});
    };
    table.add({"gather", name + encoding.name(), build, f32, limit});
  };
  for (const Encoding& encoding : all_encodings()) add_packed("", 301, 211, encoding, 0);
  for (const Encoding& encoding : usual_encodings())
    add_packed("bands_", 2003, 256, encoding, 256 << 10);
  if (table.large) add_packed("large_", 51866, 1280, {WeightFormat::f16}, 0);
}

}  // namespace harken::kernels::testing
