#pragma once

#include <string>

#include "harken/kernels/device.h"

namespace harken::cli {

std::string device_kind_name(const kernels::DeviceInfo& device);  // "integrated gpu"

}  // namespace harken::cli
