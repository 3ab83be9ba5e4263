// Overrides of tuned constants, for sweeps.
#pragma once

#include <string>

#include "core/system.h"

namespace harken::kernels::cuda {

inline int knob(const std::string& name, int usual) {
  const std::string text = environment(("HARKEN_CUDA_" + name).c_str());
  return text.empty() ? usual : std::stoi(text);
}

}  // namespace harken::kernels::cuda
