// The variants that `tune` found fastest on a device.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "core/backend.h"

namespace harken::kernels {

// What is timed to choose a variant for steps[index]: that step, after the norm that feeds only it,
// if there is one, since a variant may or may not absorb the norm.
std::span<const Step> tuning_unit(std::span<const Step> steps, size_t index);

// One line that holds all that a kernel's speed depends on.
std::string signature(std::span<const Step> unit);

// All that measurements and checks of a device's kernels depend on.
std::string device_key(const DeviceInfo& info);

// Read from the cache on first use. Every method may be called from any thread.
class Tuning {
 public:
  // Empty where nothing is known.
  std::string winner(const DeviceInfo& info, std::span<const Step> unit);
  void record(const DeviceInfo& info, std::span<const Step> unit, const std::string& variant);
  // True only the first time that it is asked about such a unit.
  bool first_visit(std::span<const Step> unit);

 private:
  using Winners = std::map<std::string, std::string>;
  static Winners load(const DeviceInfo& info);

  std::mutex mutex_;
  std::optional<Winners> winners_;
  std::set<std::string> visited_;
};

}  // namespace harken::kernels
