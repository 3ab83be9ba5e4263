#pragma once

#include "checkpoint/tensors.h"

namespace harken::checkpoint {

// Any tensor that is asked for, the same on every system, for a network whose residual stream is
// `width` wide and whose largest usual matrix is `hidden` by that. Matrices are f16.
std::unique_ptr<Tensors> random_tensors(int width, int hidden);

}  // namespace harken::checkpoint
