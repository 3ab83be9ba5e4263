// Times single kernels on seeded random data, at the shapes of a large transformer.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harken/kernels/device.h"

namespace harken::kernels {

struct BenchOptions {
  std::string filter;   // A comma list; only cases whose names contain one of its parts.
  std::string variant;  // Only variants whose names contain this. "default" is what compile picks.
  double seconds = 0.05;  // Spent on each timing.
  bool ceilings = true;   // Whether to measure ceilings, which takes a few seconds.
};

// What limits a kernel. Each ceiling is the best that any variant reaches on this device at an
// ideal shape: a large square product at the kernel's precision or better, a large copy, or, for
// `read`, the faster of that copy and a large f32 matrix times a row. The hardware's own may be
// higher.
enum class Bound { arithmetic, read, copy };

struct BenchResult {
  std::string name;  // Names that start with "ceiling" are the ceilings' own measurements.
  std::string variant;
  bool is_default = false;
  Bound bound = Bound::arithmetic;
  double seconds = 0;  // Wall time of one operation, among many queued back to back.
  double flops = 0;
  double bytes = 0;
  double share = 0;     // Of the ceiling; 0 where that was not measured.
  std::string problem;  // Why the case or variant could not run; the figures are then 0.
};

std::vector<std::string> bench_case_names();

// Reports each result as it is measured. Throws when the filter matches no case.
void bench_kernels(const Device& device, const BenchOptions& options,
                   const std::function<void(const BenchResult&)>& report);

// Lines of a table, without line ends.
std::string bench_heading();
std::string bench_line(const BenchResult& result);

}  // namespace harken::kernels
