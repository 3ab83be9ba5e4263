#include "transcribe/queue_share.h"

#include <map>
#include <mutex>
#include <utility>

namespace harken {

QueueShare::QueueShare(const Recogniser& recogniser) : limit_(recogniser.capacity() * 3 / 2 + 1) {
  static std::mutex mutex;
  static std::map<const Recogniser*, std::weak_ptr<std::atomic<int>>> totals;
  const std::lock_guard lock(mutex);
  std::erase_if(totals, [](const auto& entry) { return entry.second.expired(); });
  total_ = totals[&recogniser].lock();
  if (!total_) totals[&recogniser] = total_ = std::make_shared<std::atomic<int>>(0);
}

void QueueShare::hold(int windows) { *total_ += windows - std::exchange(held_, windows); }

}  // namespace harken
