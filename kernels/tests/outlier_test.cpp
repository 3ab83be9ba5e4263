// A CPU rounds activations to bytes, and must not lose the values that are far larger than the
// rest.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

class int8_outliers : public ::testing::Test {
 protected:
  static constexpr int64_t rows = 70, depth = 2688, outputs = 130;

  void SetUp() override {
    if (device_.info().driver != "cpu") GTEST_SKIP() << "only a CPU rounds this way";
    for (size_t i = 0; i < codes_.size(); ++i) codes_[i] = static_cast<int8_t>(127 * noise(i));
    for (size_t i = 0; i < x_.size(); ++i) x_[i] = noise(i + 5);
    // Rows have ever more outliers: apart in even rows, and 16 columns apart in odd ones.
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < 2 * row; ++i)
        x_[row * depth + (row + i * (row % 2 == 0 ? 37 : 16)) % depth] *= 900;
    }
  }

  static float noise(size_t i) { return std::sin(static_cast<float>(i * i % 9973)); }

  std::vector<float> product(int64_t first, int64_t count) {
    Ops ops(device_);
    const std::vector<float> scales(outputs, 1);
    const PackedMatrix weights = device_.pack({.format = WeightFormat::int8,
                                               .rows = outputs,
                                               .columns = depth,
                                               .data = std::as_bytes(std::span(codes_)),
                                               .scales = scales},
                                              WeightFormat::int8);
    const Tensor x = ops.upload(x_, {rows, depth}).slice(0, first, count);
    return ops.download(ops.run([&](Program& p) { return p.linear(x, weights); }));
  }

  Device device_ = tested_device();
  std::vector<int8_t> codes_ = std::vector<int8_t>(outputs * depth);
  std::vector<float> x_ = std::vector<float>(rows * depth);
};

TEST_F(int8_outliers, leave_each_row_near_its_exact_result) {
  const std::vector<float> all = product(0, rows);
  for (int64_t row = 0; row < rows; ++row) {
    double error = 0, size = 0;
    for (int64_t i = 0; i < outputs; ++i) {
      const auto from = x_.begin() + row * depth;
      const double exact = std::inner_product(from, from + depth, &codes_[i * depth], 0.0);
      error = std::hypot(error, all[row * outputs + i] - exact);
      size = std::hypot(size, exact);
    }
    EXPECT_LT(error, size / 32) << row;  // The 4 u of compare.h.
  }
}

TEST_F(int8_outliers, give_the_same_result_alone_as_in_a_batch) {
  const std::vector<float> all = product(0, rows);
  for (const auto& [first, count] : {std::pair{3, 1}, {64, 6}, {29, 7}}) {
    const auto from = all.begin() + first * outputs;
    EXPECT_TRUE(product(first, count) == std::vector(from, from + count * outputs)) << count;
  }
}

TEST_F(int8_outliers, that_are_not_numbers_spoil_only_their_own_rows) {
  x_[2 * depth + 100] = std::numeric_limits<float>::quiet_NaN();
  x_[4 * depth + 2000] = std::numeric_limits<float>::infinity();
  for (const int64_t count : {int64_t{5}, rows}) {
    const std::vector<float> all = product(0, count);
    for (int64_t i = 0; i < count * outputs; ++i)
      ASSERT_EQ(std::isfinite(all[i]), i / outputs != 2 && i / outputs != 4) << i;
  }
}

}  // namespace
}  // namespace harken::kernels::testing
