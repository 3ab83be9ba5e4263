#include "pipeline/cutter.h"

#include <algorithm>
#include <cmath>

namespace harken::pipeline {
namespace {

// A model needs the rhythm of speech, and the detector clips soft words, so only long pauses go.
constexpr int longest_kept_pause = frames_in(2.0);
constexpr int lead = frames_in(0.4);
constexpr int trail = frames_in(0.4);
constexpr int look_back = longest_kept_pause + frames_in(1.0);
constexpr int shortest_speech = 3;
constexpr float possible_speech = 0.2F;  // Speech goes on while it stays above this.

constexpr double spare_seconds = 1;  // A window is cut this far before the longest,
constexpr double least_share = 0.6;  // or earlier at a better pause, down to this share of it.
constexpr int longest_wait = frames_in(120.0);  // For more speech to fill a window with.
constexpr int shortest_for_language = frames_in(3.0);
constexpr int language_pause = frames_in(0.5);

constexpr float loud_level = 0.01F;
constexpr int long_and_loud = frames_in(10.0);

// Moves the threshold to `sure_speech`, keeping 0 and 1 in place.
float rescaled(double probability, double threshold) {
  if (probability < threshold) return static_cast<float>(sure_speech * probability / threshold);
  const double above = (probability - threshold) / std::max(1 - threshold, 1e-6);
  return static_cast<float>(std::lerp(sure_speech, 1.0, above));
}

// Brief, not certain, and not heard again.
bool false_alarm(const Window& stretch, const CutOptions& options) {
  constexpr double longest = 4;
  return stretch.seconds() < longest && stretch.speech_seconds() < brief_speech &&
         !stretch.certain() &&
         speech_when_repeated(*options.make_detector(), stretch.samples) < options.threshold;
}

}  // namespace

float speech_when_repeated(audio::SpeechDetector& fresh, std::span<const float> samples) {
  std::vector<float> whole(samples.begin(), samples.end());
  whole.resize((whole.size() / frame_samples + 1) * frame_samples);
  for (int hearing = 0; hearing < 3; ++hearing) fresh.run(whole);
  return std::ranges::max(fresh.run(whole));
}

void Cutter::push(const Window& audio, bool last) {
  const int first = held_.size();
  held_.append(audio, 0, audio.size());
  keep_.resize(held_.size(), !options_.threshold);
  if (options_.threshold) {
    for (int frame = first; frame < held_.size(); ++frame) mark(frame);
  }
  release(last ? held_.size() : std::max(0, held_.size() - look_back));
  while (const auto cut = next_cut()) emit(*cut);
  if (last) close_skipped();
  const bool stale = !last && kept_.size() > 0 &&
                     held_.frames[0].index - kept_.frames.back().index > longest_kept_pause &&
                     held_.frames[0].index - kept_.frames[0].index > longest_wait;
  if (last || stale) emit(kept_.size());
}

double Cutter::frontier() const {
  if (!windows.empty()) return windows.front().on_clock().start;
  if (kept_.size() > 0) return kept_.on_clock().start;
  return held_.size() > 0 ? held_.on_clock().start : INFINITY;
}

void Cutter::mark(int frame) {
  auto& [index, speech, level] = held_.frames[frame];
  speech = rescaled(speech, *options_.threshold);
  const bool possible = speech >= possible_speech;
  run_ = possible ? std::min(run_ + 1, look_back) : 0;
  sure_ = possible && (sure_ || speech >= sure_speech);
  const int64_t since = last_speech_ ? index - *last_speech_ : INT64_MAX;
  if (!sure_ || run_ < shortest_speech) {
    keep_[frame] = since <= trail;
    return;
  }
  const int64_t back = since - run_ <= longest_kept_pause ? since : run_ + lead;
  std::fill(keep_.begin() + std::max<int64_t>(0, frame + 1 - back), keep_.begin() + frame + 1,
            true);
  last_speech_ = index;
}

void Cutter::release(int count) {
  for (int frame = 0; frame < count; ++frame) {
    if (keep_[frame]) {
      close_skipped();
      kept_.append(held_, frame, frame + 1);
    } else {
      note_dropped(frame);
    }
  }
  held_.drop_front(count);
  keep_.erase(keep_.begin(), keep_.begin() + count);
}

void Cutter::note_dropped(int frame) {
  if (held_.frames[frame].level < loud_level) return;
  const Span span = held_.on_clock({frame * frame_seconds, (frame + 1) * frame_seconds});
  if (loud_frames_++ == 0) loud_span_.start = span.start;
  loud_span_.end = span.end;
}

void Cutter::close_skipped() {
  if (loud_frames_ >= long_and_loud) skipped.push_back(loud_span_);
  loud_frames_ = 0;
}

std::optional<int> Cutter::next_cut() const {
  const int fullest = frames_in(options_.longest_window - spare_seconds);
  if (options_.short_windows) {
    int speech = 0;
    int pause = 0;
    for (int i = 0; i < std::min(kept_.size(), fullest); ++i) {
      if (kept_.frames[i].speech < sure_speech) {
        ++pause;
      } else if (pause >= language_pause && speech >= shortest_for_language) {
        return kept_.best_cut(i - pause, i, i - pause / 2);
      } else {
        pause = 0;
        ++speech;
      }
    }
  }
  if (kept_.seconds() <= options_.longest_window) return std::nullopt;
  return kept_.best_cut(frames_in(least_share * options_.longest_window), fullest, fullest);
}

void Cutter::emit(int count) {
  Window window;
  for (int first = 0, last = 1; first < count; first = last++) {
    while (last < count && !kept_.splice_before(last)) ++last;
    const Window stretch = kept_.slice(first, last);
    if (options_.threshold && false_alarm(stretch, options_)) continue;
    window.append(stretch, 0, stretch.size());
  }
  kept_.drop_front(count);
  if (!window.silent()) windows.push_back(std::move(window));
}

}  // namespace harken::pipeline
