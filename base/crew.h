#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace harken::base {

// Threads that help one caller, started when they are first needed. Tasks begin in the order in
// which they were given, so a task may wait for an earlier one.
class Crew {
 public:
  Crew() = default;
  Crew(const Crew&) = delete;
  // Waits for the tasks that have begun, and drops the others.
  ~Crew() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    posted_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  // With no `helpers`, or where no thread can be started, the caller does the work at once.
  template <class Work>
  auto start(int helpers, Work work) {
    std::packaged_task<decltype(work())()> task(std::move(work));
    auto result = task.get_future();
    std::unique_lock lock(mutex_);
    try {
      if (idle_ <= tasks_.size() && std::ssize(threads_) < helpers)
        threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      helpers = static_cast<int>(threads_.size());
    }
    if (helpers > 0) {
      tasks_.emplace_back(std::move(task));
      posted_.notify_one();
    } else {
      lock.unlock();
      task();
    }
    return result;
  }

 private:
  void serve() {
    for (std::unique_lock lock(mutex_);; lock.lock()) {
      ++idle_;
      posted_.wait(lock, [&] { return closing_ || !tasks_.empty(); });
      --idle_;
      if (closing_) return;
      std::packaged_task<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::packaged_task<void()>> tasks_;
  size_t idle_ = 0;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace harken::base
