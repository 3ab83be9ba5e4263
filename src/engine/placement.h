// Which devices, which model and which weights, where the user leaves the choice to us.
#pragma once

#include <string>
#include <vector>

#include "harken/kernels/device.h"
#include "harken/options.h"
#include "model/checkpoint.h"

namespace harken {

std::vector<kernels::Device> open_devices(const EngineOptions& options);

// The most that weights and work may take together.
size_t memory_budget(const kernels::DeviceInfo& device, const EngineOptions& options);

std::string default_model(const kernels::DeviceInfo& device, const EngineOptions& options);

// Throws when the weights that were asked for, or even the narrowest, do not fit.
kernels::WeightFormat choose_format(const kernels::DeviceInfo& device, const ModelConfig& config,
                                    const EngineOptions& options);

const char* format_name(kernels::WeightFormat format);

}  // namespace harken
