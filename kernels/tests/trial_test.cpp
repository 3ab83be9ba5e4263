// What the tuner does to a device, without touching the user's cache.
#include "core/trial.h"

#include <gtest/gtest.h>

#include "core/device_state.h"
#include "core/planner.h"
#include "tests/decoder_state.h"

namespace harken::kernels::testing {
namespace {

TEST(device, passes_the_trials_of_a_decoder_layer) {
  const Device device = tested_device();
  Rig rig(device, "trials", device.info().activation, false);
  Program& program = rig.program;
  const Tensor normed =
      program.layer_norm(rig.input({5, 128}), {rig.input({128}), rig.input({128})});
  const Tensor q = program.linear(normed, rig.matrix(128, 128, {WeightFormat::int8}));
  const Tensor rows = rig.words({0, 0, 0, 0, 0});
  program.self_attention(q, cache_with(rig, {}, {9, 128}, f16), {rows, rows, rows});
  program.cross_attention(q, memory_with(rig, {2, 41}, 1, 128, {WeightFormat::f16}), 0, rows, 3);

  const std::vector<Step> steps = plan_without_memory(program.recording());
  EXPECT_EQ(tuning_unit(steps, 1).size(), 2U);
  for (size_t i = 1; i < steps.size(); ++i) {
    const Variant usual = device.state().backend->variants(steps[i].operation).front();
    ASSERT_TRUE(can_try(steps[i].operation));
    EXPECT_EQ(Trial::disagreement(device, tuning_unit(steps, i), usual), "");
  }
}

}  // namespace
}  // namespace harken::kernels::testing
