#pragma once

#include <mutex>
#include <unordered_map>

#include "archive/sources.h"

namespace harken::archive {

// One tally for all recordings. Their lengths are unknown until they are opened, so each weighs
// what its file does. Safe from any thread.
class Meter {
 public:
  Meter(std::span<const Source* const> sources, std::optional<double> end,
        const RunObserver& observer);

  // The first call for a source says where its work starts, which is later when it resumes.
  void advance(const Source& source, const Progress& progress);
  void finish(const Source& source);

 private:
  struct Running {
    double position = 0;
    double fraction = 0;
  };

  void report();

  std::optional<double> end_;  // Of the excerpt.
  const RunObserver& observer_;
  std::mutex mutex_;
  std::unordered_map<const Source*, Running> running_;
  Tally tally_;
  double total_bytes_ = 0;
  double done_bytes_ = 0;
};

}  // namespace harken::archive
