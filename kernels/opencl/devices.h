// The OpenCL devices of this machine, and what each can do.
#pragma once

#include <string>
#include <vector>

#include "harken/kernels/device.h"
#include "opencl/api.h"

namespace harken::kernels::opencl {

struct Hardware {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  DeviceInfo info;
  DeviceKind planned_as = DeviceKind::software;  // The kind that kernels are shaped for.
  int group_size = 0;                            // The most work-items in a group.
  size_t local_bytes = 0;
  int compute_units = 1;
  bool has_subnormals = false;
  bool may_compute_in_half = false;  // Its compiler has the last word.
};

// In the order of their indices. Empty without a loader or a driver.
std::vector<Hardware> find_hardware();

}  // namespace harken::kernels::opencl
