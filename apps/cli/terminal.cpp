#include "terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

#include "base/console.h"
#include "base/files.h"
#include "base/signals.h"
#include "harken/error.h"
#include "values.h"
#include "visible.h"

namespace harken::cli {
namespace {

constexpr double redraw_seconds = 0.1;
constexpr size_t bar_columns = 24;
constexpr uint64_t large_download = 10'000'000;

std::mutex mutex;
std::string bar;        // As it stands on the terminal, in ASCII.
bool mid_line = false;  // Standard output has left a line open, which a bar would overwrite.
std::atomic<bool> quiet = false;

void put(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void erase_bar() {
  if (!bar.empty()) put('\r' + std::string(bar.size(), ' ') + '\r');
  bar.clear();
}

void put_line(std::string_view prefix, std::string_view message) {
  const std::string line = std::string(prefix) + visible_line(message);
  const std::lock_guard lock(mutex);
  const std::string shown = bar;
  erase_bar();
  put(line + '\n' + shown);
  bar = shown;
}

}  // namespace

void print(std::string_view text) { print_styled(text, {}); }

void print_styled(std::string_view text, std::string_view style) {
  if (text.empty()) return;
  const std::lock_guard lock(mutex);
  erase_bar();
  const bool terminal = base::output_is_terminal();
  std::string shown = terminal ? visible_text(text) : std::string(text);
  mid_line = terminal && !shown.ends_with('\n');
  if (!style.empty()) shown = fmt::format("\033[{}m{}\033[0m", style, shown);
  if (std::fwrite(shown.data(), 1, shown.size(), stdout) != shown.size() ||
      std::fflush(stdout) != 0) {
    throw Error(ErrorCode::io,
                "cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void note(std::string_view message) {
  if (!quiet) put_line("", message);
}

void report(std::string_view message) { put_line("", message); }
void warn(std::string_view message) { put_line("harken: warning: ", message); }
void report_error(std::string_view message) { put_line("harken: ", message); }
void set_quiet(bool value) { quiet = value; }

void warn_if_displaced(const std::filesystem::path& wanted, const std::filesystem::path& written) {
  if (written == wanted) return;
  warn(fmt::format("{} is taken, so the output is {}", base::path_text(wanted),
                   base::path_text(written)));
}

const std::atomic<bool>& interrupted() {
  static const std::atomic<bool>& flag = base::catch_interrupts();
  return flag;
}

void stop_if_interrupted() {
  if (interrupted()) throw Error(ErrorCode::cancelled, "interrupted");
}

ProgressBar::~ProgressBar() {
  const std::lock_guard lock(mutex);
  erase_bar();
}

double ProgressBar::elapsed() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void ProgressBar::show(double fraction, std::string_view detail) {
  const std::lock_guard lock(mutex);
  const double now = elapsed();
  if (first_fraction_ < 0) first_fraction_ = fraction;
  if (quiet || mid_line || (!bar.empty() && fraction < 1 && now < drawn_at_ + redraw_seconds))
    return;
  const int columns = base::terminal_columns();
  if (columns == 0) return;

  std::string line(detail);
  if (fraction >= 0) {
    fraction = std::min(fraction, 1.0);
    const std::string filled(static_cast<size_t>(fraction * bar_columns), '#');
    line = fmt::format("{:3.0f}% [{:.<{}}] {}", fraction * 100, filled, bar_columns, detail);
    if (const double gained = fraction - first_fraction_; gained > 0 && now > 1) {
      line += ", " + base::time_text(now * (1 - fraction) / gained) + " left";
    }
  }
  line.resize(std::min<size_t>(std::max(line.size(), bar.size()), columns - 1), ' ');
  put('\r' + line);
  bar = line;
  drawn_at_ = now;
}

namespace {

// Says once that a download stands still, since the hub may ask for a pause of minutes.
class StallWatch {
 public:
  void see(const Download& download) {
    const auto now = std::chrono::steady_clock::now();
    const bool whole = download.total > 0 && download.done >= download.total;
    if (whole || download.file != last_.file || download.done != last_.done) moved_ = now;
    last_ = download;
    if (now - moved_ < std::chrono::seconds(5) || std::exchange(told_, true)) return;
    note(fmt::format("Waiting for {}. A busy hub may ask for a pause of up to five minutes.",
                     download.file));
  }

 private:
  Download last_;
  std::chrono::steady_clock::time_point moved_ = std::chrono::steady_clock::now();
  bool told_ = false;
};

}  // namespace

DownloadObserver download_observer() {
  struct Current {
    std::string file;
    uint64_t resumed_at = 0;
    std::optional<ProgressBar> bar;
    StallWatch stalls;
  };
  return [current = std::make_shared<Current>()](const Download& download) {
    current->stalls.see(download);
    if (download.total < large_download) return !interrupted();
    if (download.model + download.file != current->file) {
      note(fmt::format("Downloading {}{} ({})",
                       download.model.empty() ? "" : download.model + "'s ", download.file,
                       size_text(download.total)));
      if (download.is_default && download.model != "base") {
        note("This happens once. For a smaller download and more errors, use -m base (290 MB).");
      }
      current->file = download.model + download.file;
      current->resumed_at = download.done;
      current->bar.emplace();
    }
    if (download.done >= download.total) current->bar.reset();
    if (current->bar) {
      current->resumed_at = std::min(current->resumed_at, download.done);
      const auto gained = static_cast<double>(download.done - current->resumed_at);
      current->bar->show(static_cast<double>(download.done) / static_cast<double>(download.total),
                         fmt::format("{}, {:.1f} MB/s", size_text(download.done),
                                     gained / 1e6 / std::max(current->bar->elapsed(), 0.01)));
    }
    return !interrupted();
  };
}

}  // namespace harken::cli
