#include <gtest/gtest.h>

#include "harken/kernels/ops.h"
#include "tests/sequences.h"

namespace harken::kernels::testing {
namespace {

void convolve(Rig& rig, const Lengths& lengths, const Operand& row, Depthwise filter) {
  const auto [x, bounds] = sequences(rig, lengths, row.shape, row.layout);
  const int64_t taps = int64_t{filter.tall} * filter.wide;
  filter.taps = rig.input({taps + 1, x.columns()});
  rig.expect_result(rig.program.depthwise(x, bounds, filter), {.scale = 2, .terms = taps});
}

}  // namespace

void add_depthwise_cases(Table& table) {
  const auto add = [&](const char* name, const Lengths& lengths, const Operand& row,
                       const Depthwise& filter, DType type) {
    table.add({"depthwise", name, [=](Rig& rig) { convolve(rig, lengths, row, filter); }, type});
  };
  add("one_element", {1}, {{1, 1}}, {.tall = 3}, f32);
  add("in_time", {20, -1, 3, 11, -5}, {{1, 1024}, half},
      {.tall = 9, .activation = Activation::silu}, f16);
  add("halving", {7, -1, 8, 1}, {{9, 64}},
      {.tall = 3, .wide = 3, .stride = 2, .activation = Activation::relu}, f32);
  add("halving_f16", {7, -1, 18, 1, -2, 4}, {{9, 64}, half}, {.tall = 3, .wide = 3, .stride = 2},
      f16);
  add("odd_f32", {6, 3}, {{5, 21}, ragged}, {.tall = 3, .wide = 3, .activation = Activation::silu},
      f32);
  add("ragged", {5, 2}, {{4, 13}, half_ragged}, {.tall = 1, .wide = 5, .stride = 3}, f16);
  for (const DType type : {f32, f16})
    table.add({"depthwise", type == f32 ? "one_channel_for_all" : "one_channel_for_halves",
               [](Rig& rig) {
                 const auto [x, bounds] = sequences(rig, {5, -1, 4}, {8, 1}, {});
                 const Depthwise filter{rig.input({10, 16}), 3, 3, 2};
                 rig.expect_result(rig.program.depthwise(x.broadcast({10, 8, 16}), bounds, filter),
                                   {2, 9});
               },
               type});
  table.add_random("depthwise", [](Rig& rig) {
    Random& random = rig.random;
    convolve(rig, random_lengths(random, 20),
             {{random.between(1, 6), random_size(random, 90)}, random_layout(random)},
             {.tall = random.among({1, 3, 9}),
              .wide = random.among({1, 3}),
              .stride = random.among({1, 2})});
  });
}

TEST(depthwise_definition, stops_at_the_ends_of_a_sequence) {
  Ops ops(tested_device());
  const std::vector<int32_t> rows = bounds_of({2, 2});
  const Tensor bounds = ops.device().upload(DType::i32, {4, 2}, std::as_bytes(std::span(rows)));
  const Tensor x = ops.upload(std::vector<float>{1, 2, 3, 4}, {4, 1, 1});
  const Tensor taps = ops.upload(std::vector<float>{100, 10, 1, 0.5F}, {4, 1});
  const std::vector<float> expected{12.5F, 120.5F, 34.5F, 340.5F};
  EXPECT_EQ(ops.download(ops.run([&](Program& p) { return p.depthwise(x, bounds, {taps, 3}); })),
            expected);
}

}  // namespace harken::kernels::testing
