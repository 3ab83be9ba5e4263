#include <gtest/gtest.h>

#include "harken/kernels/ops.h"
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

TEST(reorder, changes_no_product) {
  const Device device = tested_device();
  Ops ops(device);
  std::vector<float> values(size_t{128} * 256);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 251) - 125;
  const Tensor x = ops.upload(values, {128, 256}).slice(0, 0, 3);
  const auto times = [&](const HostMatrix& matrix) {
    const PackedMatrix packed = device.pack(matrix, WeightFormat::int8);
    return ops.download(ops.run([&](Program& p) { return p.linear(x, packed); }));
  };
  const HostMatrix plain = convert(
      {.rows = 128, .columns = 256, .data = std::as_bytes(std::span(values))}, WeightFormat::int8);
  HostMatrix reordered = device.reorder(plain);
  EXPECT_EQ(reordered.order, device.info().weight_order);
  EXPECT_EQ(times(reordered), times(plain));
  EXPECT_EQ(device.reorder(plain.band(0, 5)).order, 0);
  ++reordered.order;
  EXPECT_THROW(times(reordered), Error);
  EXPECT_THROW(convert(reordered, WeightFormat::f16), Error);
}

}  // namespace
}  // namespace harken::kernels::testing
