#include "pipeline/reporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/messages.h"

namespace harken::pipeline {
namespace {

constexpr size_t most_warnings = 100;
constexpr double longest_overlap = 120;  // Progress waits this long for all speakers to pause.

// Downwards, so that no time passes the end of the audio.
double to_milliseconds(double seconds) { return std::floor(seconds * 1000 + 1e-6) / 1000; }

}  // namespace

void Reporter::add(Segment segment) {
  if (!options_.word_timestamps) segment.words.clear();
  if (!options_.token_timestamps) {
    for (Word& word : segment.words) word.tokens = std::vector<TimedToken>();
  }
  held_.emplace(segment.start, std::move(segment));
}

void Reporter::advance(double frontier) {
  release_stretches(frontier);
  // A job resumed from the position must not start in the middle of a segment already reported.
  double position = frontier;
  for (auto held = held_.rbegin(); held != held_.rend(); ++held) {
    if (held->second.end > position + 0.001) position = std::min(position, held->first);
  }
  if (position < frontier - longest_overlap) position = frontier;
  while (!held_.empty() && held_.begin()->first < position) {
    report(std::move(held_.extract(held_.begin()).mapped()));
  }
  position = to_milliseconds(position);
  if (position <= position_ || std::isinf(position)) return;
  position_ = position;
  if (observer_.on_progress) {
    observer_.on_progress({position, duration_, reported_ > 0 ? transcript_.language : ""});
  }
}

void Reporter::report(Segment segment) {
  double& clock = last_end_[segment.speaker];
  clock = std::max({clock, last_start_, position_});
  const auto tick = [&](double& time) { time = clock = std::max(clock, to_milliseconds(time)); };
  tick(segment.start);
  for (Word& word : segment.words) {
    tick(word.start);
    tick(word.end);
  }
  tick(segment.end);
  last_start_ = segment.start;
  transcript_.duration = std::max(transcript_.duration, segment.end);
  segment.id = reported_++;
  if (observer_.on_segment) observer_.on_segment(segment);
  if (observer_.keep_segments) transcript_.segments.push_back(std::move(segment));
}

void Reporter::warn(const std::string& warning) {
  std::vector<std::string>& warnings = transcript_.warnings;
  if (warnings.size() > most_warnings || std::ranges::count(warnings, warning) > 0) return;
  warnings.push_back(warnings.size() < most_warnings ? warning : "further warnings are left out");
  if (observer_.on_warning) observer_.on_warning(warnings.back());
}

void Reporter::warn(const std::string& what, Span span) {
  warn(fmt::format("{} from {} to {}", what, base::time_text(span.start),
                   base::time_text(span.end)));
}

void Reporter::warn_of_stretch(const std::string& what, Span span) {
  stretches_.emplace(span.start, std::pair(what, span.end));
}

void Reporter::release_stretches(double frontier) {
  constexpr double reach = 5;
  while (!stretches_.empty()) {
    const auto first = stretches_.begin();
    auto& [what, end] = first->second;
    for (auto next = std::next(first); next != stretches_.end() && next->first <= end + reach;) {
      const bool alike = next->second.first == what;
      if (alike) end = std::max(end, next->second.second);
      next = alike ? stretches_.erase(next) : std::next(next);
    }
    if (end + reach >= frontier) return;
    warn(what, {first->first, end});
    stretches_.erase(first);
  }
}

// A transcript is passed on, so it leaves out the folders of a model that was given by its path.
void Reporter::note_model(const std::string& name) {
  const std::string own = name.substr(name.find_last_of("/\\", name.size() - 2) + 1);
  std::string& all = transcript_.model;
  if (("+" + all + "+").find("+" + own + "+") == std::string::npos)
    all += all.empty() ? own : "+" + own;
}

void Reporter::set_language(const std::string& code, double probability) {
  transcript_.language = code;
  transcript_.language_probability = probability;
}

Transcript Reporter::finish() {
  const double duration = duration_.value_or(0);
  if (options_.start > 0 && options_.start > duration + 0.01) {
    warn(fmt::format("the start, {}, is past the end of the audio, {}",
                     base::time_text(options_.start), base::time_text(duration)));
  }
  advance(INFINITY);
  transcript_.duration = std::max(transcript_.duration, duration);
  advance(std::min(options_.end.value_or(INFINITY), transcript_.duration));
  if (reported_ == 0) set_language("", 0);
  return std::move(transcript_);
}

}  // namespace harken::pipeline
