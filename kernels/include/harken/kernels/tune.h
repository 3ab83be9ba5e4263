#pragma once

#include <string>
#include <vector>

#include "harken/kernels/device.h"

namespace harken::kernels {

struct Tuned {
  std::string operation;  // With its shapes and types.
  std::string default_variant;
  std::string variant;  // What is used from now on.
  double default_seconds = 0;
  double seconds = 0;
  std::vector<std::string> rejections;  // Why variants were passed over: wrong results or failures.
};

struct TuneOptions {
  double seconds = 0.02;  // Spent on each timing.
};

// Times the variants of each distinct operation of `program` on stand-in data; the program's own
// tensors are not touched. One replaces the default when it is clearly faster, no less precise, and
// agrees with the reference back end. Winners are cached for this device and driver, and every
// later Device::compile uses them, in other processes too.
//
// Operations with one variant, and those that this Device has tuned already, are left out.
// Let nothing else run on the device meanwhile.
std::vector<Tuned> tune(const Device& device, const Program& program,
                        const TuneOptions& options = {});

}  // namespace harken::kernels
