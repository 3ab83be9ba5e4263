#include "decode/scheduler.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <utility>

#include "decode/grammar.h"
#include "decode/window_job.h"

namespace harken {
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

// A stack whose lowest numbers come off first, so that memory that is not needed is never touched.
std::vector<int> free_list(int count) {
  std::vector<int> list(count);
  std::iota(list.rbegin(), list.rend(), 0);
  return list;
}

}  // namespace

struct Scheduler::Window {
  Window(WindowRequest request, const ModelConfig& config, const Tokenizer& tokenizer)
      : job(std::move(request), config, tokenizer) {}

  [[nodiscard]] bool urgent() const { return job.request().urgent; }
  [[nodiscard]] bool over() const { return error || job.done(); }

  WindowJob job;
  std::promise<WindowResult> promise;
  std::exception_ptr error;
  int slot = -1;
  std::vector<int> cells;
};

Scheduler::Scheduler(const kernels::Device& device, std::shared_ptr<const NetworkWeights> weights,
                     std::shared_ptr<const Tokenizer> tokenizer, const Capacity& capacity,
                     Profile* profile)
    : weights_(std::move(weights)),
      tokenizer_(std::move(tokenizer)),
      capacity_(capacity),
      overlap_(device.info().kind == kernels::DeviceKind::discrete_gpu && profile == nullptr),
      memory_(device.memory(memory_spec(*weights_, capacity.slots(), capacity.beam_size))),
      encoder_(device, *weights_, memory_, capacity.encoder_batch, profile),
      decoder_(device, *weights_, memory_, capacity.decoder, token_masks(weights_->config),
               profile),
      free_slots_(free_list(capacity.slots())),
      free_cells_(free_list(capacity.decoder.cells)),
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

std::future<WindowResult> Scheduler::submit(WindowRequest request) {
  std::vector<WindowRequest> requests;
  requests.push_back(std::move(request));
  return std::move(submit_together(std::move(requests)).front());
}

std::vector<std::future<WindowResult>> Scheduler::submit_together(
    std::vector<WindowRequest> requests) {
  Windows windows;
  std::vector<std::future<WindowResult>> futures;
  for (WindowRequest& request : requests) {
    windows.push_back(std::make_unique<Window>(std::move(request), config(), *tokenizer_));
    futures.push_back(windows.back()->promise.get_future());
  }
  const std::lock_guard lock(mutex_);
  for (auto& window : windows) {
    ++unfinished_;
    window->error = failure_;
    if (window->over()) {
      retire(*window);
    } else {
      const size_t queue = window->urgent() ? 1 : 0;
      waiting_[queue].push_back(std::move(window));
    }
  }
  encoder_wake_.notify_one();
  return futures;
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
void Scheduler::retire(Window& window) {
  if (window.slot >= 0) {
    free_slots_.push_back(window.slot);
    ordinary_admitted_ -= window.urgent() ? 0 : 1;
    encoder_wake_.notify_one();
  }
  --unfinished_;
  if (window.error) {
    window.promise.set_exception(window.error);
  } else {
    window.promise.set_value(window.job.take_result());
  }
}

void Scheduler::drop_cancelled() {
  for (auto& queue : waiting_) {
    std::erase_if(queue, [&](const auto& window) {
      if (!window->job.cancelled()) return false;
      window->error = cancellation();
      retire(*window);
      return true;
    });
  }
}

int Scheduler::admissible() const {
  const auto ordinary = std::min<size_t>(waiting_[0].size(), capacity_.batch - ordinary_admitted_);
  return static_cast<int>(std::min(free_slots_.size(), ordinary + waiting_[1].size()));
}

Scheduler::Windows Scheduler::admit(int count) {
  Windows windows;
  while (std::ssize(windows) < count) {
    const bool ordinary_ready = !waiting_[0].empty() && ordinary_admitted_ < capacity_.batch;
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
    encoding_ = admit(encoder_.batch_for(admissible()));
    std::vector<Clip> clips;
    for (const auto& window : encoding_) {
      clips.push_back({window->job.request().samples, window->slot});
    }
    lock.unlock();
    const auto start = Clock::now();
    encoder_.run(clips);
    lock.lock();
    times_.encode_seconds += seconds_since(start);
    times_.windows += clips.size();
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
  if (any_ready([](const auto& window) { return window->job.cancelled(); })) return true;
  const bool urgent_to_come =
      overlap_ && (!waiting_[1].empty() || std::ranges::any_of(encoding_, &Window::urgent));
  if (!urgent_to_come && any_ready(&Window::urgent)) return true;
  const auto ready = static_cast<int>(active_.size() + encoded_.size());
  return overlap_ && !active_.empty() && ready * 8 >= capacity_.batch * 7;
}

void Scheduler::decode_forever() {
  std::unique_lock lock(mutex_);
  while (true) {
    decoder_wake_.wait(lock, [&] { return failure_ || may_step(); });
    if (failure_) return;
    for (auto& window : std::exchange(encoded_, {})) {
      const auto place =
          window->urgent() ? std::ranges::find_if_not(active_, &Window::urgent) : active_.end();
      active_.insert(place, std::move(window));
    }
    lock.unlock();
    const auto start = Clock::now();
    step();
    lock.lock();
    times_.step_seconds += seconds_since(start);
    times_.steps += input_.rows() > 0 ? 1 : 0;
    std::erase_if(active_, [&](const auto& window) {
      if (window->over()) retire(*window);
      return window->over();
    });
  }
}

void Scheduler::return_cells(Window& window) {
  free_cells_.insert(free_cells_.end(), window.cells.rbegin(), window.cells.rend());
  window.cells.clear();
}

// A phase gets all its cells before it begins and holds none while it waits, so nothing deadlocks.
// They are lent in order of arrival, or narrow searches would keep a wide one waiting for ever.
void Scheduler::lend_cells() {
  const int most = capacity_.decoder.cells - capacity_.urgent_cells;
  for (const auto& window : active_) {
    const int wanted = std::min(window->job.cells_wanted(), most);
    if (wanted == 0 || window->over()) continue;
    const int kept_back = window->urgent() ? 0 : capacity_.urgent_cells;
    if (wanted + kept_back > std::ssize(free_cells_)) return;
    window->cells.assign(free_cells_.rbegin(), free_cells_.rbegin() + wanted);
    free_cells_.resize(free_cells_.size() - wanted);
    window->job.begin_phase(window->slot, window->cells);
  }
}

void Scheduler::step() {
  for (const auto& window : active_) {
    if (window->job.cancelled()) window->error = cancellation();
  }
  lend_cells();

  input_.clear();
  std::vector<Window*> stepping;
  for (const auto& window : active_) {
    if (window->over()) continue;
    if (window->job.aligning()) {
      window->job.align(decoder_);
    } else {
      stepping.push_back(window.get());
    }
  }
  std::ranges::stable_partition(
      stepping, [](const Window* w) { return w->urgent() || !w->job.reading_context(); });
  for (Window* window : stepping) window->job.add_rows(input_, capacity_.decoder);

  if (input_.rows() > 0) {
    const StepOutput& output = decoder_.step(input_);
    for (Window* window : stepping) {
      try {
        window->job.advance(output);
      } catch (const Error&) {
        window->error = std::current_exception();
      }
    }
  }
  for (const auto& window : active_) {
    if (window->over() || window->job.cells_wanted() > 0) return_cells(*window);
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

}  // namespace harken
