#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace harken::server {

// Carries messages from the threads that work to the one that owns a socket.
template <class T>
class Mailbox {
 public:
  void post(T message) {
    const std::lock_guard lock(mutex_);
    messages_.push_back(std::move(message));
    posted_.notify_one();
  }

  // All that there is, after waiting up to `timeout` for the first.
  std::vector<T> take(std::chrono::milliseconds timeout = {}) {
    std::unique_lock lock(mutex_);
    if (timeout.count() > 0) posted_.wait_for(lock, timeout, [&] { return !messages_.empty(); });
    return std::exchange(messages_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<T> messages_;
};

}  // namespace harken::server
