#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <thread>
#include <vector>

#include "harken/kernels/device.h"

namespace harken::runtime {

// Runs the tasks that put a model's weights on a device, in order, on as many threads as suit it.
inline void load_side_by_side(const std::vector<std::function<void()>>& tasks,
                              const kernels::DeviceInfo& device) {
  const unsigned team = device.threads;
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers(
      std::clamp(team > 0 ? team : std::thread::hardware_concurrency(), 1U, 12U));
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (size_t i = next++; i < tasks.size(); i = next++) tasks[i]();
    });
  }
  for (auto& worker : workers) worker.get();
}

}  // namespace harken::runtime
