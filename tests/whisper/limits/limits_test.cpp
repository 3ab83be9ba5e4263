// The largest model on the weakest Vulkan device. CTest lowers the limits.
#include <gtest/gtest.h>

#include "models/whisper/decode/capacity.h"
#include "models/whisper/network/encoder.h"
#include "whisper/open.h"

namespace harken::whisper {
namespace {

TEST(Limits, LargeV3CompilesUnderVulkansMinimums) {
  const kernels::Device device("vulkan");
  ASSERT_EQ(device.info().max_buffer_bytes, size_t{128} << 20);
  const auto weights =
      load_weights(*open_checkpoint("synthetic:large-v3"), device, kernels::WeightFormat::f16);

  // Asked for more than a buffer can hold, it settles for what fits.
  const Capacity largest = plan_capacity(device, weights, {128, 5, size_t{1} << 40});
  EXPECT_GT(largest.batch, 16);
  EXPECT_LE(largest.slots(), device.max_slots(memory_spec(weights, 1)));

  const Capacity capacity = plan_capacity(device, weights, {2, 5, size_t{1} << 40});
  AudioMemory memory(device, memory_spec(weights, capacity.slots()));
  const Encoder encoder(device, weights, memory, largest.encoder_batch);
  const Decoder decoder(device, weights, memory, capacity.decoder, {});
  EXPECT_TRUE(device.compile(encoder.record(1)));
  EXPECT_TRUE(device.compile(decoder.record_step(1, 1)));
  EXPECT_TRUE(device.compile(decoder.record_step(capacity.slots(), 5)));
}

}  // namespace
}  // namespace harken::whisper
