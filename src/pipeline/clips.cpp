#include "pipeline/clips.h"

#include <algorithm>
#include <cmath>

#include "harken/audio_input.h"

namespace harken::pipeline {

void narrow_to_clips(TranscribeOptions& options) {
  const std::vector<double>& times = options.clip_timestamps;
  options.start = std::max(options.start, times.front());
  if (times.size() % 2 == 0) options.end = std::min(options.end.value_or(INFINITY), times.back());
}

runtime::Span clip_at(const TranscribeOptions& options, double time) {
  const std::vector<double>& times = options.clip_timestamps;
  size_t first = 0;
  while (first + 2 < times.size() && times[first + 1] <= time) first += 2;
  return {times[first], first + 2 < times.size() ? times[first + 1] : INFINITY};
}

void silence_between_clips(const TranscribeOptions& options, size_t offset,
                           audio::Channels& channels) {
  const std::vector<double>& times = options.clip_timestamps;
  for (std::vector<float>& samples : channels) {
    const auto at = [&](double time) {
      const double sample = ((time - options.start) * sample_rate) - static_cast<double>(offset);
      return samples.begin() +
             std::lround(std::clamp(sample, 0.0, static_cast<double>(samples.size())));
    };
    for (size_t end = 1; end + 1 < times.size(); end += 2) {
      std::fill(at(times[end]), at(times[end + 1]), 0.0F);
    }
  }
}

}  // namespace harken::pipeline
