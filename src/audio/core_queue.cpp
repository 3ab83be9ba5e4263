#include "audio/core_queue.h"

#include <algorithm>

namespace harken::audio {

bool CoreQueue::borrow(base::Bell& borrower, int cores) {
  const std::lock_guard lock(mutex_);
  const auto has_one = [&] { return std::ranges::count(loans_, &borrower, &Loan::borrower) > 0; };
  cores_ = cores;
  std::erase_if(loans_, [now = Clock::now()](const Loan& loan) { return loan.ends <= now; });
  if (!has_one() && std::ranges::count(line_, &borrower) == 0) line_.push_back(&borrower);
  lend(&borrower);
  return has_one();
}

void CoreQueue::give_back(base::Bell& borrower) {
  const std::lock_guard lock(mutex_);
  std::erase_if(loans_, [&](const Loan& loan) { return loan.borrower == &borrower; });
  std::erase(line_, &borrower);
  lend(&borrower);
}

void CoreQueue::lend(const base::Bell* caller) {
  for (; !line_.empty() && std::ssize(loans_) < cores_; line_.pop_front()) {
    loans_.push_back({line_.front(), Clock::now() + term_});
    if (line_.front() != caller) line_.front()->ring();
  }
}

}  // namespace harken::audio
