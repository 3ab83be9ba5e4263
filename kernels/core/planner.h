#pragma once

#include <functional>
#include <vector>

#include "core/backend.h"
#include "core/recording.h"

namespace harken::kernels {

// Turns a recording into steps, without variants yet. Each scratch tensor gets a whole buffer of
// `arena`, shared with others whose lives do not meet its own. `allocate` makes what it lacks.
std::vector<Step> plan(const Recording& recording, Arena& arena,
                       const std::function<std::shared_ptr<Buffer>(size_t)>& allocate);

// The same steps, with scratch buffers that have a size and no memory.
std::vector<Step> plan_without_memory(const Recording& recording);

}  // namespace harken::kernels
