#pragma once

#include <vector>

#include "core/operations.h"

namespace harken::kernels {

struct Operands {
  // Absent tensors are left out, and a Memory's are not listed. One updated in place is in both.
  std::vector<Tensor*> reads;
  std::vector<Tensor*> writes;
  std::shared_ptr<const Panels>* panels = nullptr;
};

// Pointers into `operation`, through which its operands can be replaced.
Operands operands(Operation& operation);

}  // namespace harken::kernels
