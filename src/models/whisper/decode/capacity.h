#pragma once

#include <cstddef>

#include "models/whisper/network/decoder.h"

namespace harken::whisper {

// How much a loaded model holds at once.
struct Capacity {
  int batch = 1;          // Windows.
  int urgent_slots = 0;   // Further windows, for urgent work alone.
  int encoder_batch = 1;  // Windows in one run of the encoder.
  int beam_size = 1;      // The usual one.
  int urgent_cells = 0;   // Part of `decoder.cells`.
  DecoderLimits decoder;

  [[nodiscard]] int slots() const { return batch + urgent_slots; }
};

struct CapacityRequest {
  int batch = 0;  // The most windows; 0 to suit the device.
  int beam_size = 5;
  size_t bytes = 0;  // What may be allocated beside the weights.
};

// The largest capacity within the request and the device's limits; one window at the least.
Capacity plan_capacity(const kernels::Device& device, const NetworkWeights& weights,
                       const CapacityRequest& request);

// About what one window takes beside the weights.
size_t least_working_bytes(const ModelConfig& config, int beam_size);

kernels::MemorySpec memory_spec(const NetworkWeights& weights, int slots, int beam_size = 1);

}  // namespace harken::whisper
