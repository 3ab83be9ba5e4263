#pragma once

#include "harken/kernels/device.h"

namespace harken::kernels {

// Keeps a GPU busy until its clocks have risen again, as they fall while the host prepares data.
void raise_clocks(const DeviceInfo& info, Queue& queue, const Executable& executable);

// The median wall time of one run among runs queued back to back, after a warm-up.
// It takes about `budget` seconds, and at least two runs.
double seconds_per_run(Queue& queue, const Executable& executable, double budget);

}  // namespace harken::kernels
