// Replays, and the in-order queues that run them.
#pragma once

#include <memory>
#include <vector>

#include "core/backend.h"
#include "opencl/launch.h"

namespace harken::kernels::opencl {

struct KernelList : Replay {
  std::vector<std::vector<BoundKernel>> steps;
  std::shared_ptr<Buffer> workspace;  // Null when no step needs one.
};

std::unique_ptr<Stream> make_stream(std::shared_ptr<const Context> context);

}  // namespace harken::kernels::opencl
