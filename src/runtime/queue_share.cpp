#include "transcribe/queue_share.h"

#include <map>
#include <mutex>
#include <utility>

namespace harken {

QueueShare::QueueShare(const Recogniser& recogniser) : capacity_(recogniser.capacity()) {
  static std::mutex mutex;
  static std::map<const Recogniser*, std::weak_ptr<Totals>> all;
  const std::lock_guard lock(mutex);
  std::erase_if(all, [](const auto& entry) { return entry.second.expired(); });
  totals_ = all[&recogniser].lock();
  if (!totals_) all[&recogniser] = totals_ = std::make_shared<Totals>();
  ++totals_->jobs;
}

QueueShare::~QueueShare() {
  hold(0);
  --totals_->jobs;
}

void QueueShare::hold(int windows) { totals_->windows += windows - std::exchange(held_, windows); }

bool QueueShare::has_room() const {
  const int usual_total = (capacity_ * 3 / 2) + 1;
  const bool behind = held_ < usual_total / totals_->jobs;
  return totals_->windows < (behind ? (2 * capacity_) + 1 : usual_total);
}

}  // namespace harken
