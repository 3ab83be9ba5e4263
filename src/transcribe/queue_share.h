#pragma once

#include <atomic>
#include <memory>

#include "decode/recogniser.h"

namespace harken {

// One job's part of the windows that all jobs together hold for a recogniser. The total stays a
// little above what it runs at once, so that it is never idle and memory stays bounded.
class QueueShare {
 public:
  explicit QueueShare(const Recogniser& recogniser);
  QueueShare(const QueueShare&) = delete;
  QueueShare& operator=(const QueueShare&) = delete;
  ~QueueShare() { hold(0); }

  void hold(int windows);
  [[nodiscard]] bool has_room() const { return *total_ < limit_; }

 private:
  std::shared_ptr<std::atomic<int>> total_;
  int limit_;
  int held_ = 0;
};

}  // namespace harken
