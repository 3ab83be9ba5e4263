#include "meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "values.h"

namespace harken::cli {

Meter::Meter(std::span<const Source* const> sources, const TranscribeOptions& options)
    : options_(options), files_(sources.size()) {
  for (const Source* source : sources) total_bytes_ += static_cast<double>(source->bytes);
}

void Meter::advance(const Source& source, const Progress& progress) {
  const std::lock_guard lock(mutex_);
  Running& running = running_.try_emplace(&source, Running{progress.position}).first->second;
  const double gained = std::max(0.0, progress.position - running.position);
  const double before = running.position;
  running.position += gained;
  audio_seconds_ += gained;
  if (progress.duration && gained > 0) {
    // A share of what was left, so that resumed work is not counted as gained today.
    const double end = std::min(*progress.duration, options_.end.value_or(*progress.duration));
    const double share = (1 - running.fraction) * gained / std::max(end - before, gained);
    running.fraction += share;
    done_bytes_ += share * static_cast<double>(source.bytes);
  }
  draw();
}

void Meter::finish(const Source& source) {
  const std::lock_guard lock(mutex_);
  done_bytes_ += (1 - running_[&source].fraction) * static_cast<double>(source.bytes);
  running_.erase(&source);
  ++finished_;
  draw();
}

std::string Meter::speed() const {
  const double ratio = audio_seconds_ / std::max(bar_.elapsed(), 1e-3);
  return fmt::format("{:.{}f}x real time", ratio, ratio < 10 ? 1 : 0);
}

std::string Meter::summary() const {
  const std::lock_guard lock(mutex_);
  return fmt::format("{} of audio in {} ({})", time_text(audio_seconds_), time_text(bar_.elapsed()),
                     speed());
}

void Meter::draw() {
  std::string detail = files_ > 1 ? fmt::format("{}/{} files", finished_, files_)
                                  : time_text(audio_seconds_) + " done";
  if (audio_seconds_ > 0) detail += ", " + speed();
  bar_.show(total_bytes_ > 0 ? done_bytes_ / total_bytes_ : -1, detail);
}

}  // namespace harken::cli
