#pragma once

#include <mutex>
#include <utility>
#include <vector>

namespace harken::base {

// Carries messages from the threads that work to one that attends to a socket or to Python.
template <class T>
class Mailbox {
 public:
  void post(T message) {
    const std::lock_guard lock(mutex_);
    messages_.push_back(std::move(message));
  }

  // All that there is.
  std::vector<T> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(messages_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<T> messages_;
};

}  // namespace harken::base
