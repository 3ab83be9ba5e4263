#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/operations.h"
#include "harken/kernels/bench.h"

namespace harken::kernels::bench {

// Makes the cases' data on one device.
class Stock {
 public:
  explicit Stock(Device device) : device_(std::move(device)) {}
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] DType activation() const { return device_.info().activation; }
  [[nodiscard]] bool on_gpu() const { return device_.info().kind >= DeviceKind::integrated_gpu; }

  Tensor tensor(DType type, const Shape& shape);
  // How many copies of `bytes` make up `total`, within a quarter of the free memory.
  [[nodiscard]] int copies(size_t bytes, size_t total) const;
  // Copies of one matrix. They are kept for the next case, which often wants the same.
  const std::vector<PackedMatrix>& matrices(WeightFormat format, int64_t rows, int64_t columns,
                                            size_t total);

 private:
  Device device_;
  uint32_t seed_ = 0;
  std::vector<PackedMatrix> matrices_;
};

struct Workload {
  Program program;
  int repeats = 1;   // How many times the program does the case's work.
  double bytes = 0;  // Of one repeat, where the operations cannot tell.
};

struct Case {
  std::string name;
  Bound bound;
  std::function<void(Stock&, Workload&)> build;
};

std::vector<Case> all_cases();
// The ideal shapes for one bound.
std::vector<Case> ceiling_cases(Bound bound);

}  // namespace harken::kernels::bench
