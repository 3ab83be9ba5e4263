#include "runtime/queue_share.h"

#include <utility>

namespace harken::runtime {

QueueShare::QueueShare(Totals& totals, int capacity) : totals_(totals), capacity_(capacity) {
  ++totals_.jobs;
}

QueueShare::~QueueShare() {
  hold(0);
  --totals_.jobs;
}

void QueueShare::hold(int windows) { totals_.windows += windows - std::exchange(held_, windows); }

bool QueueShare::has_room() const {
  const int usual_total = (capacity_ * 3 / 2) + 1;
  const bool behind = held_ < usual_total / totals_.jobs;
  return totals_.windows < (behind ? (2 * capacity_) + 1 : usual_total);
}

}  // namespace harken::runtime
