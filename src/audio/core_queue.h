#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <vector>

#include "base/bell.h"

namespace harken::audio {

// Lends cores, in order of asking, to recordings that outnumber them. The first windows are then
// ready early, and the threads that drive a device never have to compete for a core.
class CoreQueue {
 public:
  using Clock = std::chrono::steady_clock;

  // A loan ends by itself after `term`, so a borrower that is stuck holds nobody up.
  explicit CoreQueue(Clock::duration term) : term_(term) {}

  // Whether `borrower` has one of so many cores. If not, it is in line and will be rung when it
  // has. Only a call notices that a loan has run out, so those in line must ask now and then.
  bool borrow(base::Bell& borrower, int cores);
  // Also leaves the line. It must be called before the bell is destroyed.
  void give_back(base::Bell& borrower);

 private:
  struct Loan {
    base::Bell* borrower;
    Clock::time_point ends;
  };

  void lend(const base::Bell* caller);

  Clock::duration term_;
  std::mutex mutex_;
  int cores_ = 0;
  std::vector<Loan> loans_;
  std::deque<base::Bell*> line_;
};

}  // namespace harken::audio
