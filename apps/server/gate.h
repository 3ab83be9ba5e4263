#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace harken::server {

// Lets a number of callers through at a time. Of those that wait the smallest goes first, but every
// fifth place goes to the one that has waited longest.
class Gate {
 public:
  using Pass = std::shared_ptr<void>;  // Dropping it frees the place.

  explicit Gate(int places) : places_(places) {}

  // Null when the gate is full.
  Pass try_enter();
  // Calls `meanwhile` now and then while it waits. That gives up by throwing.
  Pass enter(uint64_t size, const std::function<void()>& meanwhile);

  [[nodiscard]] int inside() const;
  [[nodiscard]] int waiting() const;

 private:
  struct Waiter {
    uint64_t size = 0;
    bool admitted = false;
    std::condition_variable called;
  };

  Pass pass();
  void leave();

  mutable std::mutex mutex_;
  std::list<Waiter*> line_;  // In order of arrival. Nobody waits while a place is free.
  int places_;
  int inside_ = 0;
  int overtakes_ = 0;
};

}  // namespace harken::server
