#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace harken::base {

// Wakes a thread that waits on several things at once. A ring is remembered until the next wait.
class Bell {
 public:
  void ring() {
    const std::lock_guard lock(mutex_);
    rung_ = true;
    changed_.notify_one();
  }

  // False if it has not rung.
  bool wait(std::chrono::milliseconds longest = std::chrono::hours(1)) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, longest, [&] { return rung_; });
    return std::exchange(rung_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
};

}  // namespace harken::base
