#pragma once

#include <atomic>

namespace harken::runtime {

// One job's part of the windows that all jobs together hold for a recogniser. The total stays a
// little above what it runs at once, so that it is never idle and memory stays bounded.
//
// Any job may use room that the others leave. One that holds less than an equal part may also go
// a little past the total, which keeps the others from refilling until it has caught up.
class QueueShare {
 public:
  struct Totals {
    std::atomic<int> windows = 0;
    std::atomic<int> jobs = 0;
  };

  QueueShare(Totals& totals, int capacity);
  QueueShare(const QueueShare&) = delete;
  QueueShare& operator=(const QueueShare&) = delete;
  ~QueueShare();

  void hold(int windows);
  [[nodiscard]] bool has_room() const;

 private:
  Totals& totals_;
  int capacity_;
  int held_ = 0;
};

}  // namespace harken::runtime
