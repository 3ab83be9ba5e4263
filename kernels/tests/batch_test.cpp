#include <gtest/gtest.h>

#include <cmath>

#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

// Batches form by timing, so this is what makes a CPU's text the same in every run. With AMX, few
// rows and many take different kernels.
TEST(int8_product, gives_a_row_the_same_result_in_any_batch_on_a_cpu) {
  const Device device = tested_device();
  if (device.info().driver != "cpu") GTEST_SKIP() << "only a CPU promises this";
  constexpr int64_t rows = 211, depth = 328, outputs = 700;
  Ops ops(device);
  std::vector<float> values(outputs * depth);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i * i % 9973));
  const Tensor x = ops.upload(values, {outputs, depth});
  const PackedMatrix weights =
      device.pack({.rows = outputs, .columns = depth, .data = std::as_bytes(std::span(values))},
                  WeightFormat::int8);
  const auto product = [&](int64_t first, int64_t count) {
    return ops.download(
        ops.run([&](Program& p) { return p.linear(x.slice(0, first, count), weights); }));
  };
  const std::vector<float> all = product(0, rows);
  for (const auto& [first, count] : {std::pair{0, 1}, {207, 4}, {90, 9}, {30, 50}}) {
    const auto from = all.begin() + first * outputs;
    EXPECT_TRUE(product(first, count) == std::vector(from, from + count * outputs)) << count;
  }
}

}  // namespace
}  // namespace harken::kernels::testing
