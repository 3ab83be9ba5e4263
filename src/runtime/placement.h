// Which devices, which model and which weights, where the user leaves the choice to us.
#pragma once

#include <string>
#include <vector>

#include "decode/capacity.h"
#include "harken/kernels/device.h"
#include "harken/options.h"
#include "model/checkpoint.h"

namespace harken {

std::vector<kernels::Device> open_devices(const EngineOptions& options);

// The model that was named, or the default for this device.
std::unique_ptr<Checkpoint> open_model(const kernels::DeviceInfo& device,
                                       const EngineOptions& options);

// What is left for a scheduler once the weights are on the device.
CapacityRequest capacity_request(const kernels::Device& device, const EngineOptions& options);

// Throws when the weights that were asked for, or even the narrowest, do not fit.
kernels::WeightFormat choose_format(const kernels::DeviceInfo& device, const ModelConfig& config,
                                    const EngineOptions& options);

const char* format_name(kernels::WeightFormat format);

}  // namespace harken
