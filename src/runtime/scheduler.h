#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/model.h"

namespace harken::runtime {

struct SchedulerTimes {
  double encode_seconds = 0;
  size_t windows = 0;
  double step_seconds = 0;  // Wall time, with the host's share.
  size_t steps = 0;
};

// Continuous batching: runs the windows of all callers on one device. One thread admits and encodes
// them; another steps all encoded windows together, and they join and leave between steps.
class Scheduler {
 public:
  // `overlap` says that the encoder and the decoder gain from running side by side.
  Scheduler(std::unique_ptr<Model> model, bool overlap);
  // Cancels what is unfinished.
  ~Scheduler();

  [[nodiscard]] const Model& model() const { return *model_; }
  // Takes what the model has begun, and queues it all before any is admitted.
  std::vector<Ticket> submit(const std::vector<std::shared_ptr<Work>>& windows);

  [[nodiscard]] int unfinished() const;
  // What stopped the device, if anything has. A scheduler never runs again after it.
  [[nodiscard]] std::exception_ptr failure() const;
  // Totals since the last call.
  SchedulerTimes take_times();

 private:
  using Windows = std::vector<std::shared_ptr<Work>>;

  // With the mutex held.
  [[nodiscard]] int admissible() const;
  [[nodiscard]] bool may_step() const;
  Windows admit(int count);
  void drop_cancelled();
  void retire(Work& window);

  void encode_forever();
  void decode_forever();
  void guard(void (Scheduler::*loop)());
  void stop(const std::exception_ptr& reason);

  std::unique_ptr<Model> model_;
  Limits limits_;
  bool overlap_;

  mutable std::mutex mutex_;
  std::condition_variable encoder_wake_, decoder_wake_;
  std::array<std::deque<std::shared_ptr<Work>>, 2> waiting_;  // Ordinary, then urgent.
  int overtaken_ = 0;  // Urgent windows admitted since an ordinary one was.
  std::vector<int> free_slots_;
  Windows encoding_;
  Windows encoded_;
  int ordinary_admitted_ = 0;
  int unfinished_ = 0;
  int running_threads_ = 2;
  SchedulerTimes times_;
  std::exception_ptr failure_;  // Once set, the threads end and every window fails with it.

  Windows active_;  // The decoding thread's own.

  std::thread encoding_thread_, decoding_thread_;
};

}  // namespace harken::runtime
