#pragma once

#include <vector>

#include "pipeline/window.h"

namespace harken::pipeline {

// Where a window's speech can be heard, to a hundredth of a second. The detector alone is coarse
// and lags, and the level alone takes noise for speech, so both must agree.
class Activity {
 public:
  explicit Activity(const Window& window);

  // Whether there is a splice or a long pause, which no cue may cover, between two sounds.
  [[nodiscard]] bool has_break() const;
  [[nodiscard]] double heard_seconds(Span span) const;
  // Both leave a span as it is where nothing is heard, except that a word never crosses a splice.
  [[nodiscard]] Span trim_segment(Span span) const;
  [[nodiscard]] Span trim_word(Span span) const;
  // When the sound that is going on at `time` ends, or `limit` if that is sooner.
  [[nodiscard]] double fade_out(double time, double limit) const;

  static constexpr double break_seconds = 1.5;

 private:
  // The sounds within `span`, joined across pauses shorter than `pause`.
  [[nodiscard]] std::vector<Span> sounds_in(Span span, double pause) const;

  std::vector<Span> sounds_;
  std::vector<double> splices_;
};

}  // namespace harken::pipeline
