#pragma once

#include <atomic>
#include <memory>

#include "decode/recogniser.h"

namespace harken {

// One job's part of the windows that all jobs together hold for a recogniser. The total stays a
// little above what it runs at once, so that it is never idle and memory stays bounded.
//
// Any job may use room that the others leave. One that holds less than an equal part may also go
// a little past the total, which keeps the others from refilling until it has caught up.
class QueueShare {
 public:
  explicit QueueShare(const Recogniser& recogniser);
  QueueShare(const QueueShare&) = delete;
  QueueShare& operator=(const QueueShare&) = delete;
  ~QueueShare();

  void hold(int windows);
  [[nodiscard]] bool has_room() const;

 private:
  struct Totals {
    std::atomic<int> windows = 0;
    std::atomic<int> jobs = 0;
  };

  std::shared_ptr<Totals> totals_;
  int capacity_;
  int held_ = 0;
};

}  // namespace harken
