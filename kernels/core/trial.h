// Runs the likeness of a few steps on seeded data, leaving the real ones' tensors alone.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/backend.h"

namespace harken::kernels {

// Whether a likeness can be made: all that takes no indices, and attention to caches and memories.
bool can_try(const Operation& operation);

class Trial {
 public:
  // Only the shapes, strides, types and formats of `unit` matter. For timing, weights and memories
  // are repeated until they outgrow the device's caches.
  Trial(const Device& device, std::span<const Step> unit, bool for_timing);

  // Of one pass over the unit, with this variant for its last step.
  double seconds(const std::string& variant, double budget);

  // Empty when the last step's results with this variant agree with the reference back end's, to
  // the variant's precision; else one line that says how they differ.
  static std::string disagreement(const Device& device, std::span<const Step> unit,
                                  const Variant& variant);

 private:
  [[nodiscard]] Executable compiled(const std::string& variant) const;
  // The last step's output, or in a large product three bands of its rows.
  std::vector<float> results(const std::string& variant, bool only_those);

  Device device_;
  Queue queue_;
  std::vector<Step> steps_;
  size_t unit_size_;
  bool warm_ = false;
};

}  // namespace harken::kernels
