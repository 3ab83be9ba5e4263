// Tolerances scale with the size of the scores, as in attention_cases.cpp.
#include <gtest/gtest.h>

#include "harken/kernels/ops.h"
#include "tests/sequences.h"

namespace harken::kernels::testing {
namespace {

struct Sizes {
  Lengths lengths;
  int heads = 1;
  int64_t head = 64;
  Layout layout;
  float sharpness = 1;
  int64_t spare_reach = 0;
};

void attend(Rig& rig, const Sizes& sizes) {
  const int64_t width = sizes.heads * sizes.head;
  const int64_t reach = std::max(1, std::ranges::max(sizes.lengths)) + sizes.spare_reach;
  const auto [qkv, bounds] = sequences(rig, sizes.lengths, {3 * width}, sizes.layout);
  const RelativePositions relative{
      .positions = rig.input({(2 * reach) - 1, width}, sizes.layout, {2 * sizes.sharpness}),
      .biases = rig.input({2, width}, {}, {sizes.sharpness}),
      .heads = sizes.heads};
  const double scores = sizes.sharpness * (1 + sizes.sharpness);
  rig.expect_result(rig.program.relative_attention(qkv, bounds, relative),
                    {scores, reach + (2 * sizes.head)});
}

}  // namespace

void add_relative_attention_cases(Table& table) {
  const auto add = [&](const char* name, const Sizes& sizes) {
    table.add({"relative_attention", name, [=](Rig& rig) { attend(rig, sizes); }});
  };
  add("one_row", {{1}, 1, 8});
  add("all_padding", {{-3}, 1, 8});
  add("many_short", {{3, 1, -2, 5, 2, 7, -1}, 3, 24, half, 1, 9});
  add("past_tiles", {{-1, 131, 65, -20}, 2, 128, half});
  add("sharp", {{260}, 1, 64, {}, 6});
  add("sharp_halves", {{200, 40}, 1, 64, half, 4});
  add("several_in_a_tile", {{5, 17, -1, 30, 1, 70, -2}, 2, 96, half, 1, 3});
  add("unaligned", {{9, 30}, 2, 40, {.offset = 1, .gap = 1}});
  if (table.large) add("large", {{375, -1, 200}, 8, 128, half});
  table.add_random("relative_attention", [](Rig& rig) {
    Random& random = rig.random;
    attend(rig, {random_lengths(random, 140), random.among({1, 2}), 8 * random.between(1, 16),
                 random_layout(random), 1, random.between(0, 3)});
  });
}

// Queries and keys are zero, and the one position that scores is that of the next row.
TEST(relative_attention_definition, counts_distances_from_query_to_key) {
  Ops ops(tested_device());
  const std::vector<int32_t> rows = bounds_of({3});
  const Tensor bounds = ops.device().upload(DType::i32, {3, 2}, std::as_bytes(std::span(rows)));
  std::vector<float> qkv(72), positions(40), biases(16);
  for (size_t row = 0; row < 3; ++row) qkv[(24 * row) + 16] = static_cast<float>(row * row);
  positions[24] = biases[8] = 20;
  const Tensor x = ops.upload(qkv, {3, 24});
  const RelativePositions relative{ops.upload(positions, {5, 8}), ops.upload(biases, {2, 8}), 1};
  const std::vector<float> out =
      ops.download(ops.run([&](Program& p) { return p.relative_attention(x, bounds, relative); }));
  EXPECT_NEAR(out.at(0), 1, 1e-5);
  EXPECT_NEAR(out.at(8), 4, 1e-5);
  EXPECT_NEAR(out.at(16), 5.0 / 3, 1e-5);
}

}  // namespace harken::kernels::testing
