#include "pipeline/window.h"

#include <algorithm>
#include <cmath>

#include "audio/levels.h"

namespace harken::pipeline {
namespace {

ptrdiff_t sample_of(const Window& window, int frame) {
  return static_cast<ptrdiff_t>(std::min(frame * frame_samples, window.samples.size()));
}

}  // namespace

Window Window::from(std::span<const float> samples, double origin, int64_t index,
                    std::span<const float> speech) {
  Window window{.origin = origin, .samples = {samples.begin(), samples.end()}};
  for (const float level : audio::levels(samples, frame_samples)) {
    window.frames.push_back({index++, speech.empty() ? 1 : speech[window.frames.size()], level});
  }
  return window;
}

bool Window::silent() const {
  return std::ranges::all_of(frames,
                             [](const Frame& frame) { return frame.level < audio::silent_level; });
}

bool Window::certain() const {
  return std::ranges::any_of(frames, [](const Frame& frame) { return frame.speech >= 0.99F; });
}

int Window::frame_at(double inside) const { return std::clamp(frames_in(inside), 0, size() - 1); }

int Window::frames_before(double on_clock) const {
  return static_cast<int>(std::ranges::count_if(frames, [&](const Frame& frame) {
    return origin + (static_cast<double>(frame.index) * frame_seconds) < on_clock;
  }));
}

Span Window::on_clock(Span inside) const {
  constexpr double nudge = 1e-6;  // A time on a splice belongs to the side that the span is on.
  const auto map = [&](double time, double towards) {
    time = std::clamp(time, 0.0, seconds());
    const int frame = frame_at(time + towards);
    return origin + time + static_cast<double>(frames[frame].index - frame) * frame_seconds;
  };
  const double start = map(inside.start, nudge);
  return {start, std::max(start, map(inside.end, -nudge))};
}

double Window::speech_seconds(Span inside) const {
  if (frames.empty() || inside.length() <= 0) return 0;
  const auto count =
      std::count_if(frames.begin() + frame_at(inside.start), frames.begin() + frame_at(inside.end),
                    [](const Frame& frame) { return frame.speech >= sure_speech; });
  return static_cast<double>(count) * frame_seconds;
}

double Window::speech_end() const {
  int end = size();
  while (end > 0 && frames[end - 1].speech < sure_speech) --end;
  return end * frame_seconds;
}

// The middle of the longest pause wins. Without a pause, the quietest moment does.
int Window::best_cut(int first, int last, int aim) const {
  constexpr int reach = frames_in(0.45);
  constexpr double cost_a_second = 0.025;
  std::vector<float> level(frames.size());
  std::ranges::transform(frames, level.begin(), &Frame::level);
  const float loud = std::max(audio::quantile(level, 0.9), audio::silent_level);
  const auto paused = [&](int i) {
    return i < 0 || i >= size() || frames[i].speech < 0.35F || level[i] < 0.05F * loud;
  };

  int best = first;
  double best_score = -INFINITY;
  for (int i = first; i < last; ++i) {
    int calm = 0;
    while (calm < reach && paused(i - 1 - calm) && paused(i + calm)) ++calm;
    const double loudness = std::min((level[i] + level[std::max(i - 1, 0)]) / loud, 1.0F);
    const double score = (splice_before(i) ? 1.2 : 1.0 * calm / reach) - 0.5 * loudness -
                         cost_a_second * frame_seconds * std::abs(i - aim);
    if (score > best_score) best = i, best_score = score;
  }
  return best;
}

Window Window::slice(int first, int last) const {
  Window part;
  part.append(*this, first, last);
  return part;
}

void Window::append(const Window& other, int first, int last) {
  origin = other.origin;
  frames.insert(frames.end(), other.frames.begin() + first, other.frames.begin() + last);
  samples.insert(samples.end(), other.samples.begin() + sample_of(other, first),
                 other.samples.begin() + sample_of(other, last));
}

void Window::drop_front(int count) {
  frames.erase(frames.begin(), frames.begin() + count);
  samples.erase(samples.begin(), samples.begin() + sample_of(*this, count));
}

}  // namespace harken::pipeline
