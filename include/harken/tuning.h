#pragma once

#include <functional>

#include "harken/kernels/tune.h"
#include "harken/options.h"

namespace harken {

// Times the kernel variants for the model's shapes on each device, and caches the winners, which
// every later Engine there uses. `on_tuned` hears of each operation.
void tune_model(
    const EngineOptions& options,
    const std::function<void(const kernels::DeviceInfo&, const kernels::Tuned&)>& on_tuned);

}  // namespace harken
