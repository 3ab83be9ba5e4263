#include "cpu/team.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

namespace harken::kernels::cpu {

namespace {

using Clock = std::chrono::steady_clock;

// Long enough to bridge the host's work between two decoder steps.
constexpr std::chrono::microseconds time_before_sleep{300};
constexpr std::chrono::milliseconds time_slice{50};
constexpr int spins_between_yields = 64;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

}  // namespace

Team::Team(int threads) : scratch_(threads) {
  try {
    for (int index = 1; index < threads; ++index) helpers_.emplace_back(&Team::serve, this, index);
  } catch (const std::system_error& error) {
    stop();
    throw Error(ErrorCode::device_failure,
                fmt::format("cannot start {} threads ({}); ask for fewer", threads, error.what()));
  }
}

Team::~Team() { stop(); }

void Team::stop() {
  stopping_ = true;
  wake(sleeping_helpers_, work_posted_);
  for (std::thread& helper : helpers_) helper.join();
}

template <class Ready>
void Team::await(std::atomic<int>& sleepers, std::condition_variable& signal, const Ready& ready) {
  if (ready()) return;
  const auto deadline = Clock::now() + time_before_sleep;
  do {
    for (int spin = 0; spin < spins_between_yields; ++spin) {
      relax();
      if (ready()) return;
    }
    std::this_thread::yield();
  } while (Clock::now() < deadline);
  std::unique_lock lock(mutex_);
  ++sleepers;
  signal.wait(lock, ready);
  --sleepers;
}

void Team::wake(const std::atomic<int>& sleepers, std::condition_variable& signal) {
  if (sleepers == 0) return;
  // A sleeper that has been counted holds the mutex until it really waits.
  mutex_.lock();
  mutex_.unlock();
  signal.notify_all();
}

void Team::run(const Job& job, size_t scratch_bytes) {
  if (scratch_bytes > scratch_bytes_) {
    for (Bytes& scratch : scratch_) scratch = allocate_bytes(scratch_bytes);
    scratch_bytes_ = scratch_bytes;
  }
  if (job.count == 1 || helpers_.empty()) {
    Worker worker{scratch_[0].get()};
    for (int64_t index = 0; index < job.count; ++index) job.call(job.task, index, worker);
    return;
  }
  job_ = job;
  unfinished_.store(job.count, std::memory_order_relaxed);
  unclaimed_ = job.count;
  wake(sleeping_helpers_, work_posted_);
  drain(0);
  await(sleeping_callers_, work_done_, [this] { return unfinished_ == 0; });
}

void Team::serve(int index) {
  while (!stopping_) {
    await(sleeping_helpers_, work_posted_, [this] { return unclaimed_ > 0 || stopping_; });
    drain(index);
  }
}

// A claim keeps its job open until it is reported, so all claims of one call belong to one job.
void Team::drain(int index) {
  int64_t left = unclaimed_.fetch_sub(1);
  if (left <= 0) return;
  const Job job = job_;
  Worker worker{scratch_[index].get()};
  int64_t finished = 0;
  for (; left > 0; left = unclaimed_.fetch_sub(1), ++finished) {
    job.call(job.task, job.count - left, worker);
  }
  if (unfinished_.fetch_sub(finished) == finished) wake(sleeping_callers_, work_done_);
}

Turn::Turn(Turns& turns, Priority priority) : turns_(turns), priority_(priority) {
  std::unique_lock lock(turns_.mutex_);
  take(lock);
}

Turn::~Turn() {
  const std::lock_guard lock(turns_.mutex_);
  turns_.held_ = false;
  turns_.released_.notify_all();
}

void Turn::take(std::unique_lock<std::mutex>& lock) {
  auto& waiting = turns_.waiting_;
  const auto less_urgent = [this](const Turn* other) { return other->priority_ < priority_; };
  waiting.insert(std::find_if(waiting.begin(), waiting.end(), less_urgent), this);
  ++turns_.waiting_count_;
  turns_.released_.wait(lock, [&] { return !turns_.held_ && waiting.front() == this; });
  waiting.pop_front();
  --turns_.waiting_count_;
  turns_.held_ = true;
  since_ = Clock::now();
}

void Turn::share() {
  if (turns_.waiting_count_ == 0) return;
  std::unique_lock lock(turns_.mutex_);
  const Priority next = turns_.waiting_.front()->priority_;
  if (next < priority_ || (next == priority_ && Clock::now() - since_ < time_slice)) return;
  turns_.held_ = false;
  turns_.released_.notify_all();
  take(lock);
}

}  // namespace harken::kernels::cpu
