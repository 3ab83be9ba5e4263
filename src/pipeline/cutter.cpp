#include "pipeline/cutter.h"

#include <algorithm>
#include <cmath>

#include "audio/levels.h"

namespace harken::pipeline {
namespace {

// A model needs the rhythm of speech, and the detector clips soft words, so only long pauses go.
constexpr int longest_kept_pause = frames_in(2.0);
constexpr int lead = frames_in(0.4);
constexpr int trail = frames_in(0.4);
constexpr int look_back = longest_kept_pause + frames_in(1.0);
constexpr int shortest_speech = 3;

constexpr double spare_seconds = 0.3;  // A window is cut this far before the longest,
constexpr double least_share = 0.6;    // or earlier at a better pause, down to this share of it.
constexpr int longest_wait = frames_in(120.0);  // For more speech to fill a window with.

constexpr float loud_level = 0.01F;
constexpr int long_and_loud = frames_in(10.0);
constexpr int judged_at_once = frames_in(6.0);
constexpr float level_memory = frames_in(5.0);

// Moves the threshold to `sure_speech`, keeping 0 and 1 in place.
float rescaled(double probability, double threshold) {
  if (probability < threshold) return static_cast<float>(sure_speech * probability / threshold);
  const double above = (probability - threshold) / std::max(1 - threshold, 1e-6);
  return static_cast<float>(std::lerp(sure_speech, 1.0, above));
}

// A voice rises and falls, and is not far quieter than the speech around it.
bool could_hold_words(const Window& stretch, float speech_level) {
  constexpr float faintest = 0.003F, least_share_of_speech = 0.3F, least_swing = 1.3F;
  std::vector<float> levels(stretch.frames.size());
  std::ranges::transform(stretch.frames, levels.begin(), &Frame::level);
  const float high = audio::quantile(levels, 0.75);
  return stretch.seconds() >= brief_speech &&
         high >= std::max(faintest, least_share_of_speech * speech_level) &&
         audio::quantile(levels, 0.9) > least_swing * audio::quantile(levels, 0.1);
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
  if (last) judge_unheard();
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
  if (unheard_.size() > 0) return unheard_.on_clock().start;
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
  speech_level_ = last_speech_ ? std::lerp(speech_level_, level, 1 / level_memory) : level;
  last_speech_ = index;
}

void Cutter::release(int count) {
  for (int frame = 0; frame < count; ++frame) {
    if (keep_[frame]) {
      judge_unheard();
      close_skipped();
      kept_.append(held_, frame, frame + 1);
    } else {
      unheard_.append(held_, frame, frame + 1);
      if (unheard_.size() == judged_at_once) judge_unheard();
    }
  }
  held_.drop_front(count);
  keep_.erase(keep_.begin(), keep_.begin() + count);
}

void Cutter::judge_unheard() {
  if (unheard_.size() == 0) return;
  if (could_hold_words(unheard_, speech_level_)) {
    close_skipped();
    kept_.append(unheard_, 0, unheard_.size());
  } else {
    for (int frame = 0; frame < unheard_.size(); ++frame) {
      if (unheard_.frames[frame].level < loud_level) continue;
      const Span span = unheard_.on_clock({frame * frame_seconds, (frame + 1) * frame_seconds});
      if (loud_frames_++ == 0) loud_span_.start = span.start;
      loud_span_.end = span.end;
    }
  }
  unheard_.drop_front(unheard_.size());
}

void Cutter::close_skipped() {
  if (loud_frames_ >= long_and_loud) skipped.push_back(loud_span_);
  loud_frames_ = 0;
}

std::optional<int> Cutter::next_cut() const {
  const int fullest = frames_in(options_.longest_window - spare_seconds);
  if (kept_.seconds() <= options_.longest_window) return std::nullopt;
  return kept_.best_cut(frames_in(least_share * options_.longest_window), fullest, fullest);
}

void Cutter::emit(int count) {
  Window window;
  for (int first = 0, last = 1; first < count; first = last++) {
    while (last < count && !kept_.splice_before(last)) ++last;
    Window stretch = kept_.slice(first, last);
    if (options_.threshold && false_alarm(stretch, options_)) continue;
    if (window.size() == 0) {
      window = std::move(stretch);
    } else {
      window.append(stretch, 0, stretch.size());
    }
  }
  kept_.drop_front(count);
  if (!window.silent()) windows.push_back(std::move(window));
}

}  // namespace harken::pipeline
