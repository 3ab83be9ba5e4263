// Replays programs as CUDA graphs, and moves data through pinned memory.
#pragma once

#include "core/backend.h"
#include "cuda/plan.h"

namespace harken::kernels::cuda {

std::unique_ptr<Replay> make_replay(std::span<const Step> steps);
std::unique_ptr<Stream> make_stream(std::shared_ptr<Workspace> workspace, Priority priority);

}  // namespace harken::kernels::cuda
