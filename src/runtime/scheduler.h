#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "decode/capacity.h"
#include "decode/recogniser.h"
#include "network/encoder.h"

namespace harken {

struct SchedulerTimes {
  double encode_seconds = 0;
  size_t windows = 0;
  double step_seconds = 0;  // Wall time, with the host's share.
  size_t steps = 0;
};

// Runs the windows of all callers on one device. One thread admits and encodes them; another steps
// all encoded windows together, and they join and leave between steps.
class Scheduler final : public Recogniser {
 public:
  Scheduler(const kernels::Device& device, std::shared_ptr<const NetworkWeights> weights,
            std::shared_ptr<const Tokenizer> tokenizer, const Capacity& capacity,
            Profile* profile = nullptr);
  // Cancels what is unfinished.
  ~Scheduler() override;

  [[nodiscard]] const ModelConfig& config() const override { return weights_->config; }
  [[nodiscard]] const Tokenizer& tokenizer() const override { return *tokenizer_; }
  [[nodiscard]] int capacity() const override { return capacity_.batch; }
  std::future<WindowResult> submit(WindowRequest request) override;
  // Queues them all before any is admitted.
  std::vector<std::future<WindowResult>> submit_together(std::vector<WindowRequest> requests);

  [[nodiscard]] int unfinished() const;
  // What stopped the device, if anything has. A scheduler never runs again after it.
  [[nodiscard]] std::exception_ptr failure() const;
  // Totals since the last call.
  SchedulerTimes take_times();

 private:
  struct Window;
  using Windows = std::vector<std::unique_ptr<Window>>;

  // With the mutex held.
  [[nodiscard]] int admissible() const;
  [[nodiscard]] bool may_step() const;
  Windows admit(int count);
  void drop_cancelled();
  void retire(Window& window);

  void encode_forever();
  void decode_forever();
  void lend_cells();
  void return_cells(Window& window);
  void step();
  void guard(void (Scheduler::*loop)());
  void stop(const std::exception_ptr& reason);

  std::shared_ptr<const NetworkWeights> weights_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  Capacity capacity_;
  bool overlap_;  // Whether the encoder and the decoder gain from running side by side.
  kernels::Memory memory_;
  Encoder encoder_;
  Decoder decoder_;

  mutable std::mutex mutex_;
  std::condition_variable encoder_wake_, decoder_wake_;
  std::array<std::deque<std::unique_ptr<Window>>, 2> waiting_;  // Ordinary, then urgent.
  int overtaken_ = 0;  // Urgent windows admitted since an ordinary one was.
  std::vector<int> free_slots_;
  Windows encoding_;
  Windows encoded_;
  int ordinary_admitted_ = 0;
  int unfinished_ = 0;
  int running_threads_ = 2;
  SchedulerTimes times_;
  std::exception_ptr failure_;  // Once set, the threads end and every window fails with it.

  // The decoding thread's own.
  Windows active_;
  std::vector<int> free_cells_;
  StepInput input_;

  std::thread encoding_thread_, decoding_thread_;
};

}  // namespace harken
