#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace harken::server {

// Lets a number of callers through at a time, in order of arrival.
class Gate {
 public:
  using Pass = std::shared_ptr<void>;  // Dropping it frees the place.

  explicit Gate(int places) : free_(places) {}

  // Null when the gate is full.
  Pass try_enter() {
    const std::lock_guard lock(mutex_);
    return free_ > 0 && line_.empty() ? take() : nullptr;
  }

  // Null when `give_up` said so while it waited.
  Pass enter(const std::function<bool()>& give_up) {
    std::unique_lock lock(mutex_);
    const auto place = line_.emplace(line_.end());
    const auto my_turn = [&] { return free_ > 0 && place == line_.begin(); };
    while (!my_turn() && !give_up()) place->wait_for(lock, std::chrono::milliseconds(200));
    Pass pass = my_turn() ? take() : nullptr;
    line_.erase(place);
    wake_first();
    return pass;
  }

  [[nodiscard]] int inside() const {
    const std::lock_guard lock(mutex_);
    return inside_;
  }

 private:
  Pass take() {
    --free_;
    ++inside_;
    return {this, [this](void*) {
              const std::lock_guard lock(mutex_);
              ++free_;
              --inside_;
              wake_first();
            }};
  }

  void wake_first() {
    if (!line_.empty()) line_.front().notify_one();
  }

  mutable std::mutex mutex_;
  std::list<std::condition_variable> line_;
  int free_;
  int inside_ = 0;
};

}  // namespace harken::server
