// A launch's arguments are matched to a kernel's signature by name. This needs no device.
#include "opencl/launch.h"

#include "tests/core/fixture.h"

namespace harken::kernels::opencl {
namespace {

using KernelLaunch = OnReference;

TEST_F(KernelLaunch, needs_exactly_the_names_in_the_signature) {
  static constexpr unsigned char text[] =
      "\nKERNEL sum(MORE_PARAMETERS INPUT(x),\n    global float* partials, TENSOR(out)) {}";
  Launch launch({"sum", text}, 1, 1, false);
  launch.tensor("out", Operand())
      .workspace("partials", 4)
      .declare("int count")
      .integers({{"count", 3}});
  EXPECT_EQ(refusal([&] { return launch.parameters(); }), "the kernel sum was given no 'x'");
  EXPECT_EQ(launch.tensor("x", Operand()).parameters(),
            (std::vector<std::string>{"count", "x", "partials", "out"}));
  EXPECT_EQ(refusal([&] { return launch.real("scale", 1).parameters(); }),
            "the kernel sum has no parameter 'scale'");
}

}  // namespace
}  // namespace harken::kernels::opencl
