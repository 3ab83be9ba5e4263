#include "core/stopwatch.h"

#include <algorithm>
#include <chrono>

namespace harken::kernels {

void raise_clocks(const DeviceInfo& info, Queue& queue, const Executable& executable) {
  if (info.kind < DeviceKind::integrated_gpu) return;
  // Under Vulkan an H100 needs more than 0.2 s.
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  while (std::chrono::steady_clock::now() < end) seconds_per_run(queue, executable, 0.05);
}

double seconds_per_run(Queue& queue, const Executable& executable, double budget) {
  const auto time = [&](int runs) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < runs; ++i) queue.run(executable);
    queue.finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
  };
  time(1);
  const double once = time(1);
  if (once > 4 * budget) return once;

  std::vector<double> times(once > budget / 5 ? 3 : 5);
  const auto runs = static_cast<int>(std::clamp(budget / 5 / once, 1.0, 1000.0));
  for (double& seconds : times) seconds = time(runs);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace harken::kernels
