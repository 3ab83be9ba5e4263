#include "core/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "core/system.h"

namespace harken::kernels {

void parallel_runs(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& work) {
  constexpr int64_t cost_of_a_thread = 1 << 20;
  static const int cores = available_cores();
  const int64_t threads = std::min<int64_t>({cores, count, count * cost / cost_of_a_thread});
  if (threads <= 1) {
    work(0, count);
    return;
  }

  const int64_t run = std::max<int64_t>(count / (4 * threads), 1);
  std::atomic<int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto serve = [&] {
    try {
      for (int64_t at = next.fetch_add(run); at < count && !failed; at = next.fetch_add(run)) {
        work(at, std::min(at + run, count));
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  for (int64_t i = 1; i < threads; ++i) {
    try {
      helpers.emplace_back(serve);
    } catch (const std::system_error&) {
      break;  // Those that did start share the work.
    }
  }
  serve();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace harken::kernels
