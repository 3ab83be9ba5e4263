// How a command is asked to stop: by Ctrl-C, by SIGTERM, or by the closing of its terminal. The
// engine itself calls none of this.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

namespace harken::base {

// From now on each of those sets the returned flag, and the process ends two seconds later if it is
// still running. A hang-up stays ignored under nohup.
const std::atomic<bool>& catch_interrupts();

// The exit status after an interrupt: 128 and the signal's number, as a shell reports it.
int interrupted_status();

// While one exists, an interrupt ends the process only after `last_act`, which runs on another
// thread. One exists at a time.
class ExitGuard {
 public:
  enum class When {
    at_once,
    // The work may take its time to wind down, until the user asks again.
    on_second_request,
  };

  ExitGuard(When when, std::function<void()> last_act);
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();

 private:
  [[nodiscard]] bool await(When when) const;

  std::atomic<bool> dismissed_ = false;
  std::thread watcher_;
};

}  // namespace harken::base
