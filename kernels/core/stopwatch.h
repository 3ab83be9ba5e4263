#pragma once

#include "harken/kernels/device.h"

namespace harken::kernels {

// The median wall time of one run among runs queued back to back, after a warm-up.
// It takes about `budget` seconds, and at least two runs.
double seconds_per_run(Queue& queue, const Executable& executable, double budget);

}  // namespace harken::kernels
