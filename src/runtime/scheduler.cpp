#include "runtime/scheduler.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "harken/error.h"

namespace harken::runtime {
namespace {

using Clock = std::chrono::steady_clock;

// After so many urgent windows an ordinary one goes first, so that long work never starves.
constexpr int most_overtakes = 4;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::exception_ptr cancellation() {
  return std::make_exception_ptr(Error(ErrorCode::cancelled, "cancelled"));
}

bool is_urgent(const std::shared_ptr<Work>& window) { return window->request.urgent; }

std::vector<Work*> pointers(const std::vector<std::shared_ptr<Work>>& windows) {
  std::vector<Work*> all(windows.size());
  std::ranges::transform(windows, all.begin(), [](const auto& window) { return window.get(); });
  return all;
}

}  // namespace

Scheduler::Scheduler(std::unique_ptr<Model> model, bool overlap)
    : model_(std::move(model)),
      limits_(model_->limits()),
      overlap_(overlap),
      free_slots_(free_list(limits_.slots())),
      encoding_thread_([this] { guard(&Scheduler::encode_forever); }) {
  try {
    decoding_thread_ = std::thread([this] { guard(&Scheduler::decode_forever); });
  } catch (...) {  // Destroying a running thread would end the process.
    stop(cancellation());
    encoding_thread_.join();
    throw;
  }
}

Scheduler::~Scheduler() {
  stop(cancellation());
  encoding_thread_.join();
  decoding_thread_.join();
}

std::vector<Ticket> Scheduler::submit(const Windows& windows) {
  std::vector<Ticket> tickets(windows.begin(), windows.end());
  const std::lock_guard lock(mutex_);
  for (const auto& window : windows) {
    ++unfinished_;
    window->error = failure_;
    if (window->over()) {
      retire(*window);
    } else {
      waiting_[is_urgent(window) ? 1 : 0].push_back(window);
    }
  }
  encoder_wake_.notify_one();
  return tickets;
}

int Scheduler::unfinished() const {
  const std::lock_guard lock(mutex_);
  return unfinished_;
}

std::exception_ptr Scheduler::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

SchedulerTimes Scheduler::take_times() {
  const std::lock_guard lock(mutex_);
  return std::exchange(times_, {});
}

// Frees the window's slot and answers its caller.
void Scheduler::retire(Work& window) {
  if (window.slot >= 0) {
    free_slots_.push_back(window.slot);
    ordinary_admitted_ -= window.request.urgent ? 0 : 1;
    encoder_wake_.notify_one();
  }
  --unfinished_;
  window.answer();
}

void Scheduler::drop_cancelled() {
  for (auto& queue : waiting_) {
    std::erase_if(queue, [&](const auto& window) {
      if (!window->cancelled) return false;
      window->error = cancellation();
      retire(*window);
      return true;
    });
  }
}

int Scheduler::admissible() const {
  const auto ordinary = std::min<size_t>(waiting_[0].size(), limits_.batch - ordinary_admitted_);
  return static_cast<int>(std::min(free_slots_.size(), ordinary + waiting_[1].size()));
}

Scheduler::Windows Scheduler::admit(int count) {
  Windows windows;
  while (std::ssize(windows) < count) {
    const bool ordinary_ready = !waiting_[0].empty() && ordinary_admitted_ < limits_.batch;
    const bool urgent = !waiting_[1].empty() && !(ordinary_ready && overtaken_ >= most_overtakes);
    overtaken_ = urgent ? std::min(overtaken_ + 1, most_overtakes) : 0;
    ordinary_admitted_ += urgent ? 0 : 1;
    auto& queue = waiting_[urgent ? 1 : 0];
    windows.push_back(std::move(queue.front()));
    queue.pop_front();
    windows.back()->slot = free_slots_.back();
    free_slots_.pop_back();
  }
  return windows;
}

void Scheduler::encode_forever() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    drop_cancelled();
    decoder_wake_.notify_one();
    if (admissible() == 0) {
      encoder_wake_.wait(lock);
      continue;
    }
    encoding_ = admit(model_->encoder_batch(admissible()));
    lock.unlock();
    const auto start = Clock::now();
    model_->encode(pointers(encoding_));
    for (const auto& window : encoding_) std::vector<float>().swap(window->request.samples);
    lock.lock();
    times_.encode_seconds += seconds_since(start);
    times_.windows += encoding_.size();
    for (auto& window : std::exchange(encoding_, {})) encoded_.push_back(std::move(window));
  }
}

// A step costs much the same for one window as for many, so the decoder lets the encoder fill the
// batch first. On a large GPU it goes on beside the encoder while the batch is nearly full.
// Urgent windows never wait for ordinary ones, but there they do wait for each other.
bool Scheduler::may_step() const {
  if (active_.empty() && encoded_.empty()) return false;
  if (encoding_.empty() && admissible() == 0) return true;
  const auto any_ready = [&](const auto& test) {
    return std::ranges::any_of(active_, test) || std::ranges::any_of(encoded_, test);
  };
  if (any_ready([](const auto& window) { return window->cancelled.load(); })) return true;
  const bool urgent_to_come =
      overlap_ && (!waiting_[1].empty() || std::ranges::any_of(encoding_, is_urgent));
  if (!urgent_to_come && any_ready(is_urgent)) return true;
  const auto ready = static_cast<int>(active_.size() + encoded_.size());
  return overlap_ && !active_.empty() && ready * 8 >= limits_.batch * 7;
}

void Scheduler::decode_forever() {
  std::unique_lock lock(mutex_);
  while (true) {
    decoder_wake_.wait(lock, [&] { return failure_ || may_step(); });
    if (failure_) return;
    for (auto& window : std::exchange(encoded_, {})) {
      const auto place =
          is_urgent(window) ? std::ranges::find_if_not(active_, is_urgent) : active_.end();
      active_.insert(place, std::move(window));
    }
    lock.unlock();
    const auto start = Clock::now();
    for (const auto& window : active_) {
      if (window->cancelled) window->error = cancellation();
    }
    const bool stepped = model_->step(pointers(active_));
    lock.lock();
    times_.step_seconds += seconds_since(start);
    times_.steps += stepped ? 1 : 0;
    std::erase_if(active_, [&](const auto& window) {
      const bool over = window->over();
      if (over) retire(*window);
      return over;
    });
  }
}

void Scheduler::stop(const std::exception_ptr& reason) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = reason;
  encoder_wake_.notify_one();
  decoder_wake_.notify_one();
}

// Whichever thread ends last fails the windows, since only then does nothing else touch them.
void Scheduler::guard(void (Scheduler::*loop)()) {
  try {
    (this->*loop)();
  } catch (const std::bad_alloc&) {
    stop(std::make_exception_ptr(
        Error(ErrorCode::out_of_memory, "out of memory; use a smaller model or batch")));
  } catch (...) {
    stop(std::current_exception());
  }
  const std::lock_guard lock(mutex_);
  if (--running_threads_ > 0) return;
  const auto fail = [&](auto& windows) {
    for (const auto& window : windows) {
      window->error = failure_;
      retire(*window);
    }
    windows.clear();
  };
  fail(active_);
  fail(encoded_);
  fail(encoding_);
  for (auto& queue : waiting_) fail(queue);
}

}  // namespace harken::runtime
