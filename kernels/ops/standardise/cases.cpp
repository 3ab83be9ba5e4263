#include <gtest/gtest.h>

#include "harken/kernels/ops.h"
#include "tests/sequences.h"

namespace harken::kernels::testing {
namespace {

void check(Rig& rig, const Lengths& lengths, const Operand& row, const Range& range = {}) {
  const auto [x, bounds] = sequences(rig, lengths, row.shape, row.layout, range);
  rig.expect_result(rig.program.standardise(x, bounds, 1e-5F),
                    {.scale = 2, .terms = std::abs(std::ranges::max(lengths))});
}

}  // namespace

void add_standardise_cases(Table& table) {
  const auto add = [&](const char* name, const Lengths& lengths, const Operand& row, Range range) {
    table.add({"standardise", name, [=](Rig& rig) { check(rig, lengths, row, range); }});
  };
  add("one_row", {1}, {{3}}, {});
  add("spectra", {700, -4, 15, 16, 17, -1}, {{128}}, {5, -10});
  add("far_from_zero", {90}, {{9}, ragged}, {1, 1000});
  add("constant", {40}, {{8}, half}, {0, -16.5F});
  table.add_random("standardise", [](Rig& rig) {
    check(rig, random_lengths(rig.random, 70),
          {{random_size(rig.random, 130)}, random_layout(rig.random)});
  });
}

TEST(standardise_definition, divides_by_one_less_than_the_count) {
  Ops ops(tested_device());
  const std::vector<int32_t> rows = bounds_of({3, -1});
  const Tensor bounds = ops.device().upload(DType::i32, {4, 2}, std::as_bytes(std::span(rows)));
  const Tensor x = ops.upload(std::vector<float>{2, 5, 8, 100}, {4, 1});
  const std::vector<float> out =
      ops.download(ops.run([&](Program& p) { return p.standardise(x, bounds, 1); }));
  const std::vector<float> expected{-0.75F, 0, 0.75F, 0};
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(out.at(i), expected[i], 1e-6);
}

}  // namespace harken::kernels::testing
