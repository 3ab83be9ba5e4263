// Results go to standard output and everything else to standard error. Safe from any thread.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <string>
#include <string_view>

#include "harken/options.h"

namespace harken::cli {

// Throws when standard output is closed or full.
void print(std::string_view text);

// One line each, with control codes spelled out. `set_quiet` silences notes and the bar.
void note(std::string_view message);
void warn(std::string_view message);
void report_error(std::string_view message);
// What to tell the user, also where the standard library threw it.
std::string failure_text(const std::exception& failure);
void set_quiet(bool quiet);

// "name: message", unless the message names it already.
std::string about(const std::string& name, std::string_view message);

// The first call starts catching Ctrl-C, SIGTERM and SIGHUP.
const std::atomic<bool>& interrupted();
void stop_if_interrupted();  // Throws ErrorCode::cancelled.

// One line on a terminal, below all other output, and nothing elsewhere. One exists at a time.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // A negative `fraction` is unknown. Time left is judged from what was gained since the first
  // call.
  void show(double fraction, std::string_view detail);
  [[nodiscard]] double elapsed() const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double drawn_at_ = -1;
  double first_fraction_ = -1;
};

// Announces each large file, draws its bar, and stops on Ctrl-C.
DownloadObserver download_observer();

}  // namespace harken::cli
