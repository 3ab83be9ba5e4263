#include "cpu/team.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "core/system_cpu.h"

namespace harken::kernels::cpu {

namespace {

using Clock = std::chrono::steady_clock;

// Long enough to bridge the host's work between two decoder steps.
constexpr std::chrono::microseconds time_before_sleep{300};
constexpr std::chrono::milliseconds time_slice{50};
constexpr int spins_between_yields = 64;
// Half of a Xeon's second-level cache, in steps that delay new work little.
constexpr size_t lookahead_bytes = 1 << 20, lookahead_step = 1 << 10;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

}  // namespace

void Team::Lookahead::aim(std::span<const std::byte> memory, int thread, int threads) {
  if (memory.data() == memory_) return;
  const size_t share = memory.size() / threads;
  memory_ = memory.data();
  next_ = share * thread;
  end_ = next_ + std::min<size_t>(share, lookahead_bytes);
}

bool Team::Lookahead::advance() {
  if (next_ >= end_) return false;
  for (const size_t stop = std::min(end_, next_ + lookahead_step); next_ < stop;
       next_ += line_bytes)
    __builtin_prefetch(memory_ + next_, 0, 2);
  return true;
}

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
void Team::await(std::atomic<int>& sleepers, std::condition_variable& signal, Lookahead& ahead,
                 const Ready& ready) {
  if (ready()) return;
  const auto deadline = Clock::now() + time_before_sleep;
  do {
    for (int spin = 0; spin < spins_between_yields; ++spin) {
      if (!ahead.advance()) relax();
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

std::byte* Team::common(const ScratchPlan& plan) {
  if (plan.bytes() > common_bytes_) {
    const size_t bytes =
        round_up(plan.bytes(), plan.bytes() < huge_page_bytes / 2 ? 1 : huge_page_bytes);
    common_ = allocate_bytes(bytes);
    common_bytes_ = bytes;
    prefer_huge_pages(common_.get(), bytes);
  }
  return common_.get();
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
  drain(0, callers_lookahead_);
  await(sleeping_callers_, work_done_, callers_lookahead_, [this] { return unfinished_ == 0; });
}

void Team::serve(int index) {
  Lookahead ahead;
  while (!stopping_) {
    await(sleeping_helpers_, work_posted_, ahead, [this] { return unclaimed_ > 0 || stopping_; });
    drain(index, ahead);
  }
}

// A claim keeps its job open until it is reported, so all claims of one call belong to one job.
void Team::drain(int index, Lookahead& ahead) {
  int64_t left = unclaimed_.fetch_sub(1);
  if (left <= 0) return;
  const Job job = job_;
  ahead.aim(job.expected, index, threads());
  Worker worker{scratch_[index].get(), index};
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
