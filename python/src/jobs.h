// Long work runs on threads that never touch Python, and reports through a mailbox. Python only
// waits for mail, briefly and without the GIL, so Ctrl-C and other threads are never held up.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "bindings.h"

namespace harken::python {

struct Message {
  const char* kind = "";
  std::string text;
  double first = 0;
  std::optional<double> second;
  std::string language;
};

class Mailbox {
 public:
  // Copies share the messages, and are safe from any thread.
  void post(int sender, Message message) const;
  // What has arrived, after waiting up to this long for something to.
  [[nodiscard]] nb::list collect(double seconds) const;

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable arrived;
    std::vector<std::pair<int, Message>> messages;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// Runs one piece of work, and posts "done" when it has ended in any way.
class Job {
 public:
  // Makes the Python object for what the work found. It is called with the GIL.
  using Result = std::function<nb::object()>;

  Job(Mailbox mailbox, int id) : mailbox_(std::move(mailbox)), id_(id) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // `work` may hold Python objects, to keep its input alive: it is destroyed with the GIL.
  void start(std::function<Result()> work);
  void post(Message message) const { mailbox_.post(id_, std::move(message)); }
  [[nodiscard]] const std::atomic<bool>& cancelled() const { return cancelled_; }

  void cancel() { cancelled_ = true; }
  // Waits for the work to end.
  void join();
  // Throws what the work threw.
  nb::object result();

 private:
  Mailbox mailbox_;
  int id_;
  std::atomic<bool> cancelled_ = false;
  std::function<Result()> work_;
  Result result_;
  std::exception_ptr failure_;
  std::mutex joining_;
  std::thread thread_;
};

}  // namespace harken::python
