// A launch's arguments are matched to a shader's declarations by name. This needs no device.
#include "vulkan/launch.h"

#include "harken/error.h"
#include "tests/core/fixture.h"

namespace harken::kernels::vulkan {
namespace {

class ShaderLaunch : public OnReference {
 protected:
  ShaderLaunch() {
    launch.writes("result", x).reads("v", x.slice(1, 3, 5)).reads("k", x).reads("q", x);
    launch.reads("slots", words({0, 1})).workspace("shares", Binding::Kind::partials, 16);
    launch.workspace("arrivals", Binding::Kind::counters, 0);
    launch.set({{"span", 128}, {"frames", 9}, {"row_count", 2}, {"heads", 6}, {"SPLITS", 1}});
  }

  Tensor x = blank({2, 8});
  Launch launch{Shader::cross_attention, 128, 2};
};

TEST_F(ShaderLaunch, puts_arguments_where_the_shader_declares_them) {
  launch.set({{"ROWS", 4}}).check_complete(8);
  EXPECT_EQ(launch.kernel().constants.at(5), 4U);
  EXPECT_TRUE(launch.bindings().at(3).written);
  EXPECT_EQ(launch.parameters(),
            (std::vector<uint32_t>{0, 6, 0, 8, 1, 0, 8, 1, 0, 3, 0, 2, 9, 128}));
}

TEST_F(ShaderLaunch, refuses_what_the_shader_does_not_declare) {
  const auto fault = [&](const Named& named) { return refusal([&] { launch.set({named}); }); };
  EXPECT_EQ(fault({"rows", 2}), "the shader cross_attention has no constant or parameter 'rows'");
  EXPECT_EQ(fault({"q", 2}), "the shader cross_attention has no constant or parameter 'q'");
  EXPECT_EQ(fault({"heads", 1.0F}), "the shader cross_attention has another type for 'heads'");
  EXPECT_EQ(fault({"q_matrix", 0}), "the shader cross_attention has another type for 'q_matrix'");
  EXPECT_EQ(refusal([&] { launch.reads("bias", x); }),
            "the shader cross_attention has no buffer 'bias'");
}

TEST_F(ShaderLaunch, refuses_to_leave_anything_out) {
  EXPECT_EQ(refusal([&] { launch.check_complete(8); }),
            "the shader cross_attention was given no 'ROWS'");
  EXPECT_EQ(refusal([&] { launch.set({{"ROWS", 1}}).check_complete(6); }),
            "the shader cross_attention has no room for 'shares'");
}

}  // namespace
}  // namespace harken::kernels::vulkan
