#include "pipeline/activity.h"

#include <algorithm>
#include <iterator>

#include "audio/levels.h"

namespace harken::pipeline {
namespace {

constexpr size_t hop = sample_rate / 100;
constexpr double hop_seconds = 0.01;
constexpr size_t stretch = 10;        // Hops that share a peak,
constexpr size_t neighbourhood = 15;  // which is the loudest within so many stretches on each side.
constexpr float below_peak = 0.03F;
constexpr float above_noise = 2.5F;
constexpr float likely_speech = 0.25F;
constexpr int detector_lag = 4;  // Frames.

bool detector_agrees(const Window& window, double time) {
  const int frame = window.frame_at(time);
  const auto first = window.frames.begin() + std::max(frame - 1, 0);
  const auto last = window.frames.begin() + std::min(frame + detector_lag + 1, window.size());
  return std::any_of(first, last, [](const Frame& near) { return near.speech >= likely_speech; });
}

// Of the difference of neighbouring samples, which lifts consonants above rumble.
std::vector<float> emphasised_levels(const std::vector<float>& samples) {
  std::vector<float> all, part(25 * hop);
  for (size_t first = 0; first < samples.size(); first += part.size()) {
    part.resize(std::min(part.size(), samples.size() - first));
    const float* from = samples.data() + first;
    for (size_t i = first == 0 ? 1 : 0; i < part.size(); ++i)
      part[i] = from[i] - 0.9F * *(from + i - 1);
    std::ranges::copy(audio::levels(part, hop), std::back_inserter(all));
  }
  return all;
}

}  // namespace

Activity::Activity(const Window& window) {
  const std::vector<float> level = emphasised_levels(window.samples);
  const float noise = audio::quantile(level, 0.05);
  std::vector<float> peaks(level.size() / stretch + 1);
  for (size_t i = 0; i < level.size(); ++i)
    peaks[i / stretch] = std::max(peaks[i / stretch], level[i]);
  float peak = 0;
  for (size_t i = 0; i < level.size(); ++i) {
    if (const size_t middle = i / stretch; i % stretch == 0) {
      peak = *std::max_element(&peaks[middle - std::min(middle, neighbourhood)],
                               peaks.data() + std::min(middle + neighbourhood, peaks.size()));
    }
    // Under loud noise nothing stands far above it, and the detector has the say.
    const float floor = std::clamp(above_noise * noise, below_peak * peak, 0.25F * peak);
    const double time = static_cast<double>(i) * hop_seconds;
    if (level[i] <= floor || !detector_agrees(window, time)) continue;
    if (sounds_.empty() || time - sounds_.back().end > hop_seconds / 2) sounds_.push_back({time});
    sounds_.back().end = time + hop_seconds;
  }
  for (int frame = 1; frame < window.size(); ++frame) {
    if (window.splice_before(frame)) splices_.push_back(frame * frame_seconds);
  }
}

bool Activity::has_break() const {
  return !splices_.empty() || sounds_in({0, 60}, break_seconds).size() > 1;
}

double Activity::heard_seconds(Span span) const {
  double total = 0;
  for (const Span sound : sounds_in(span, 0)) total += sound.length();
  return total;
}

std::vector<Span> Activity::sounds_in(Span span, double pause) const {
  std::vector<Span> found;
  for (const Span sound : sounds_) {
    const Span part{std::max(sound.start, span.start), std::min(sound.end, span.end)};
    if (part.length() < hop_seconds / 2) continue;
    if (found.empty() || part.start - found.back().end >= pause) found.push_back(part);
    found.back().end = part.end;
  }
  return found;
}

Span Activity::trim_segment(Span span) const {
  constexpr double scrap = 0.25;  // Of the neighbouring segment, which a rough timestamp took in.
  std::vector<Span> sounds = sounds_in(span, 0.3);
  if (sounds.size() > 1 && sounds.front().end < span.start + scrap) sounds.erase(sounds.begin());
  if (sounds.size() > 1 && sounds.back().start > span.end - scrap) sounds.pop_back();
  return sounds.empty() ? span : Span{sounds.front().start, sounds.back().end};
}

Span Activity::trim_word(Span span) const {
  for (const double splice : splices_) {
    if (splice <= span.start || splice >= span.end) continue;
    const Span before{span.start, splice};
    const Span after{splice, span.end};
    span = heard_seconds(before) >= heard_seconds(after) ? before : after;
  }
  // A word's span runs until the next token starts, over any pause and breath. So the word is the
  // first sound that is not much shorter than the longest. A brief silence at either end is part of
  // it, such as the closure of a stop.
  constexpr double long_enough = 0.1;
  constexpr double pause_before = 0.1, pause_after = 0.2;
  const std::vector<Span> sounds = sounds_in(span, pause_after);
  double longest = 0;
  for (const Span sound : sounds) longest = std::max(longest, heard_seconds(sound));
  for (const Span sound : sounds) {
    if (heard_seconds(sound) < std::min(0.5 * longest, long_enough)) continue;
    return {sound.start - span.start >= pause_before ? sound.start : span.start,
            span.end - sound.end >= pause_after ? sound.end : span.end};
  }
  return span;
}

double Activity::fade_out(double time, double limit) const {
  constexpr double longest_tail = 0.4;
  const auto splice = std::ranges::lower_bound(splices_, time);
  if (splice != splices_.end()) limit = std::min(limit, *splice);
  const std::vector<Span> sounds = sounds_in({time, std::min(limit, time + longest_tail)}, 0.1);
  return !sounds.empty() && sounds[0].start < time + 0.1 ? sounds[0].end : time;
}

}  // namespace harken::pipeline
