// A launch's arguments are matched to a portable kernel's parameters by name.
#include "gpu/launch.h"

#include "harken/error.h"
#include "tests/core/fixture.h"

namespace harken::kernels {
namespace {

using PortableLaunch = OnReference;

TEST_F(PortableLaunch, puts_arguments_in_the_order_of_the_parameters) {
  const Tensor from = blank({3}), to = blank({3}, f16);
  const gpu::Launch launch("copy", to.shape, {{"to", to}, {"from", from}});
  EXPECT_EQ(std::get<Tensor>(launch.arguments.at(0).value).buffer, from.buffer);
  EXPECT_FALSE(launch.arguments.at(0).is_written());
  EXPECT_TRUE(launch.arguments.at(1).is_written());
}

TEST_F(PortableLaunch, refuses_what_the_kernel_does_not_declare) {
  const Tensor x = blank({3});
  const auto fault = [&](const char* kernel, const std::vector<gpu::Argument>& given) {
    return refusal([&] { return gpu::Launch(kernel, x.shape, given); });
  };
  EXPECT_EQ(fault("kopy", {}), "the launch of kopy finds no kernel 'kopy'");
  EXPECT_EQ(fault("copy", {{"from", x}}), "the launch of copy needs one value for 'to'");
  EXPECT_EQ(fault("copy", {{"from", x}, {"to", x}, {"to", x}}),
            "the launch of copy needs one value for 'to'");
  EXPECT_EQ(fault("copy", {{"from", x}, {"to", x}, {"scale", 1.0F}}),
            "the launch of copy has no parameter 'scale'");
  EXPECT_EQ(fault("copy", {{"from", 1.0F}, {"to", x}}),
            "the launch of copy has the wrong type for 'from'");
  EXPECT_EQ(fault("copy", {{"from", x}, {"to", words({1, 2, 3})}}),
            "the launch of copy has the wrong type for 'to'");
}

}  // namespace
}  // namespace harken::kernels
