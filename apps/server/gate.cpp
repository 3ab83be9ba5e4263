#include "server/gate.h"

#include <algorithm>
#include <chrono>

namespace harken::server {
namespace {

constexpr int most_overtakes = 4;

}  // namespace

Gate::Pass Gate::pass() {
  return {this, [this](void*) { leave(); }};
}

void Gate::leave() {
  const std::lock_guard lock(mutex_);
  if (line_.empty()) {
    --inside_;
    return;
  }
  const auto next = overtakes_ == most_overtakes
                        ? line_.begin()
                        : std::ranges::min_element(line_, {}, &Waiter::size);
  overtakes_ = next == line_.begin() ? 0 : overtakes_ + 1;
  (*next)->admitted = true;
  (*next)->called.notify_one();
  line_.erase(next);
}

Gate::Pass Gate::try_enter() {
  const std::lock_guard lock(mutex_);
  if (inside_ == places_) return nullptr;
  ++inside_;
  return pass();
}

Gate::Pass Gate::enter(uint64_t size, const std::function<void()>& meanwhile) {
  std::unique_lock lock(mutex_);
  if (inside_ < places_) {
    ++inside_;
    return pass();
  }
  Waiter waiter{.size = size};
  line_.push_back(&waiter);
  try {
    do {
      lock.unlock();
      meanwhile();
      lock.lock();
    } while (!waiter.called.wait_for(lock, std::chrono::milliseconds(200),
                                     [&] { return waiter.admitted; }));
  } catch (...) {
    lock.lock();
    line_.remove(&waiter);
    lock.unlock();
    if (waiter.admitted) leave();
    throw;
  }
  return pass();
}

int Gate::inside() const {
  const std::lock_guard lock(mutex_);
  return inside_;
}

int Gate::waiting() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(line_.size());
}

}  // namespace harken::server
