#pragma once

#include "core/operations.h"

namespace harken::kernels {

// The least that an operation must compute and move. What depends on indices is estimated:
// self-attention counts its rows alone, and cross-attention one pass for each `run` of rows.
struct Work {
  double flops = 0;
  double bytes = 0;
};

Work work_of(const Operation& operation);

}  // namespace harken::kernels
