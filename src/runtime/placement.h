// Which devices, which weights and how much memory, where the user leaves the choice to us.
#pragma once

#include <string>
#include <vector>

#include "runtime/family.h"

namespace harken::runtime {

std::vector<kernels::Device> open_devices(const EngineOptions& options);

// The most that all models on a device may take together, weights and work.
size_t memory_budget(const kernels::DeviceInfo& device, const EngineOptions& options);

// For one more model on this device. Throws when the weights that were asked for, or even the
// narrowest, do not fit beside what is there.
LoadOptions plan_load(const kernels::Device& device, const StoredModel& model,
                      const EngineOptions& options);

// Nothing for Weights::automatic. With fp8, all but the encoder is f16.
std::optional<kernels::WeightFormat> format_of(Weights weights);

const char* format_name(kernels::WeightFormat format);
// Such as "f16", or "int8+f16" where the encoder's differ from the rest.
std::string weights_name(const LoadOptions& options);

}  // namespace harken::runtime
