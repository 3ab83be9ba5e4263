// Which model to use, where the user names none.
#pragma once

#include <string>
#include <vector>

#include "harken/kernels/device.h"
#include "harken/options.h"

namespace harken::engine {

struct Means {
  bool gpu = false;      // One that is fast enough for turbo. A slower one counts as a CPU.
  size_t megabytes = 0;  // That the models may take.
  bool slow = false;     // Parakeet would hardly keep up with speech.
};

Means means_of(const kernels::Device& device, const EngineOptions& options);

// A name, or two with a plus sign between them.
std::string default_model(const Means& means, const EngineOptions& options);

// The models that may stand in for a default that cannot be downloaded, best first.
std::vector<std::string> stand_ins(const Means& means, const EngineOptions& options);

}  // namespace harken::engine
