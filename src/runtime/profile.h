#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "harken/engine.h"
#include "harken/kernels/device.h"

namespace harken::runtime {

// Sums kernel times by stage. Safe to use from several threads.
class Profile {
 public:
  void add(const std::string& stage, const std::vector<kernels::KernelTime>& times);
  // Each stage's total, followed by its kernels, slowest first.
  [[nodiscard]] std::vector<ProfileRow> rows() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::map<std::string, ProfileRow>> stages_;
};

// Runs a program, under the stopwatch when there is a profile.
void run_stage(kernels::Queue& queue, const kernels::Executable& executable, Profile* profile,
               const char* stage);

}  // namespace harken::runtime
