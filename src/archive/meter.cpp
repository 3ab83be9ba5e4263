#include "archive/meter.h"

#include <algorithm>

namespace harken::archive {

Meter::Meter(std::span<const Source* const> sources, std::optional<double> end,
             const RunObserver& observer)
    : end_(end), observer_(observer), tally_{.files = sources.size()} {
  for (const Source* source : sources) total_bytes_ += static_cast<double>(source->bytes);
}

void Meter::advance(const Source& source, const Progress& progress) {
  const std::lock_guard lock(mutex_);
  Running& running = running_.try_emplace(&source, Running{progress.position}).first->second;
  const double gained = std::max(0.0, progress.position - running.position);
  const double before = running.position;
  running.position += gained;
  tally_.audio_seconds += gained;
  if (progress.duration && gained > 0) {
    // A share of what was left, so that resumed work is not counted as gained today.
    const double end = std::min(*progress.duration, end_.value_or(*progress.duration));
    const double share = (1 - running.fraction) * gained / std::max(end - before, gained);
    running.fraction += share;
    done_bytes_ += share * static_cast<double>(source.bytes);
  }
  report();
}

void Meter::finish(const Source& source) {
  const std::lock_guard lock(mutex_);
  done_bytes_ += (1 - running_[&source].fraction) * static_cast<double>(source.bytes);
  running_.erase(&source);
  ++tally_.finished;
  report();
}

void Meter::report() {
  if (total_bytes_ > 0) tally_.fraction = done_bytes_ / total_bytes_;
  observer_.on_progress(tally_);
}

}  // namespace harken::archive
