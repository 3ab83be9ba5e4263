#pragma once

#include <atomic>
#include <exception>
#include <future>
#include <memory>
#include <utility>

#include "base/bell.h"
#include "harken/audio_input.h"
#include "runtime/heard.h"

namespace harken::runtime {

// One window on its way through a model, which derives from this to keep its own state. It waits,
// is given a slot, is encoded, is stepped until it is over, and is then answered.
class Work {
 public:
  explicit Work(Request its_request)
      : request(std::move(its_request)),
        seconds(static_cast<double>(request.samples.size()) / sample_rate) {}
  virtual ~Work() = default;

  [[nodiscard]] virtual bool done() const = 0;
  // Called once it is done, on the caller's thread, so it may take its time.
  [[nodiscard]] virtual Heard heard() const = 0;
  [[nodiscard]] bool over() const { return error || done(); }

  // Hands it back to the caller. Nothing may touch it afterwards.
  void answer() {
    answered_.set_value();
    if (bell) bell->ring();
  }

  Request request;  // Its samples are freed once they are encoded.
  const double seconds;
  int slot = -1;             // Which of the model's places for an encoded window is its own.
  std::exception_ptr error;  // Ends this window alone.
  std::atomic<bool> cancelled = false;
  std::shared_ptr<base::Bell> bell;

 private:
  friend class Ticket;
  std::promise<void> answered_;
};

// An answer that is on its way. Destroying it cancels the work.
class Promised {
 public:
  virtual ~Promised() = default;
  virtual bool ready() = 0;
  // Waits for the answer, and throws what ended the window, if anything did.
  virtual Heard take() = 0;
};

// A caller's claim on a window, for one thread at a time. Dropping it cancels the window.
class Ticket {
 public:
  explicit Ticket(std::shared_ptr<Promised> promised) : promised_(std::move(promised)) {}
  explicit Ticket(const std::shared_ptr<Work>& work) : promised_(std::make_shared<OfWork>(work)) {}

  [[nodiscard]] bool ready() const { return promised_->ready(); }
  Heard take() const { return promised_->take(); }

 private:
  class OfWork final : public Promised {
   public:
    explicit OfWork(const std::shared_ptr<Work>& work)
        : work_(work), answered_(work->answered_.get_future()) {}
    ~OfWork() override { work_->cancelled = true; }

    bool ready() override {
      return answered_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }
    Heard take() override {
      answered_.wait();
      if (work_->error) std::rethrow_exception(work_->error);
      return work_->heard();
    }

   private:
    std::shared_ptr<Work> work_;
    std::future<void> answered_;
  };

  std::shared_ptr<Promised> promised_;
};

}  // namespace harken::runtime
