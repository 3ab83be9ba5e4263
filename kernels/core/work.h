#pragma once

#include "core/backend.h"

namespace harken::kernels {

// The least that an operation must compute and move. What depends on indices is estimated:
// self-attention counts its rows alone, and cross-attention one pass for each `run` of rows.
struct Work {
  double flops = 0;
  double bytes = 0;
};

Work work_of(const Operation& operation);
// Of steps that are fused, and so do not read what one of them has just computed.
Work work_of(std::span<const Step> steps);

}  // namespace harken::kernels
