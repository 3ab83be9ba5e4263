#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "harken/engine.h"
#include "sources.h"
#include "terminal.h"

namespace harken::cli {

// One bar for all recordings. Their lengths are unknown until they are opened, so each weighs what
// its file does. Safe from any thread.
class Meter {
 public:
  Meter(std::span<const Source* const> sources, const TranscribeOptions& options);

  void advance(const Source& source, const Progress& progress);
  void finish(const Source& source);
  // "1:02:03 of audio in 0:41 (91x real time)"
  [[nodiscard]] std::string summary() const;

 private:
  struct Running {
    double position = 0;
    double fraction = 0;
  };

  [[nodiscard]] std::string speed() const;
  void draw();

  const TranscribeOptions& options_;
  mutable std::mutex mutex_;
  ProgressBar bar_;
  std::unordered_map<const Source*, Running> running_;
  size_t files_ = 0;
  size_t finished_ = 0;
  double total_bytes_ = 0;
  double done_bytes_ = 0;
  double audio_seconds_ = 0;
};

}  // namespace harken::cli
