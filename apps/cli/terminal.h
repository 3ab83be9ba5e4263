// Results go to standard output and everything else to standard error. Safe from any thread.
#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/messages.h"
#include "harken/options.h"

namespace harken::cli {

using base::failure_text;

// Throws when standard output is closed or full.
void print(std::string_view text);
// `style` is the parameters of an SGR escape, such as "4".
void print_styled(std::string_view text, std::string_view style);

// One line each, with control codes spelled out. `set_quiet` silences notes and the bar.
void note(std::string_view message);
void report(std::string_view message);  // A note that was asked for, and so is never silenced.
void warn(std::string_view message);
void report_error(std::string_view message);
void set_quiet(bool quiet);

// Warns if the two differ.
void warn_if_displaced(const std::filesystem::path& wanted, const std::filesystem::path& written);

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
