#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/backend.h"

namespace harken::kernels {

// What "auto" opens. Among devices of one kind, an earlier driver's is preferred.
std::shared_ptr<Backend> open_fastest(const std::vector<Driver>& drivers,
                                      const DeviceOptions& options,
                                      std::vector<std::string>& warnings);

// Opens what Device's constructor names. `warnings` gains the faster devices that failed to open.
std::shared_ptr<Backend> open_backend(const std::string& name, const DeviceOptions& options,
                                      std::vector<std::string>& warnings);

}  // namespace harken::kernels
