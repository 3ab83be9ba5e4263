#include "runtime/profile.h"

#include <algorithm>

namespace harken::runtime {

void Profile::add(const std::string& stage, const std::vector<kernels::KernelTime>& times) {
  const std::lock_guard lock(mutex_);
  auto& rows = stages_[stage];
  ProfileRow& total = rows[""];
  ++total.calls;
  for (const kernels::KernelTime& time : times) {
    ProfileRow& kernel = rows[time.operation + " " + time.variant];
    ++kernel.calls;
    for (ProfileRow* row : {&total, &kernel}) {
      row->seconds += time.seconds;
      row->flops += time.flops;
      row->bytes += time.bytes;
    }
  }
}

std::vector<ProfileRow> Profile::rows() const {
  const std::lock_guard lock(mutex_);
  std::vector<ProfileRow> all;
  for (const auto& [stage, rows] : stages_) {
    for (const auto& [kernel, row] : rows) {
      all.push_back(row);
      all.back().stage = stage;
      all.back().kernel = kernel;
    }
    std::stable_sort(all.end() - std::ssize(rows), all.end(),
                     [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
  }
  return all;
}

void run_stage(kernels::Queue& queue, const kernels::Executable& executable, Profile* profile,
               const char* stage) {
  if (profile != nullptr) {
    profile->add(stage, queue.run_timed(executable));
  } else {
    queue.run(executable);
  }
}

}  // namespace harken::runtime
