#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "audio/speech_detector.h"
#include "harken/audio_input.h"
#include "runtime/heard.h"

namespace harken::pipeline {

using audio::frame_samples;
using runtime::Span;

inline constexpr double frame_seconds = static_cast<double>(frame_samples) / sample_rate;

constexpr int frames_in(double seconds) { return static_cast<int>(seconds / frame_seconds); }

inline constexpr float sure_speech = 0.5F;
inline constexpr float possible_speech = 0.2F;  // Speech goes on while it stays above this.
// With fewer seconds of speech than this, the detector may be wrong that there is any.
inline constexpr double brief_speech = 1;

struct Frame {
  int64_t index = 0;  // Counts from Window::origin.
  float speech = 0;   // From 0 to 1, with the threshold at `sure_speech`; 1 without a detector.
  float level = 0;
};

struct FrameRange {
  int first = 0;
  int last = 0;
};

// Audio from one channel, with long pauses taken out. Where a frame's index jumps there is a
// splice. A time is "inside" when it counts from the first sample here, and "on the clock" when it
// is the recording's.
struct Window {
  double origin = 0;
  std::vector<Frame> frames;
  std::vector<float> samples;  // The last frame may be partial.

  // Unbroken audio whose first frame has `index`. `speech` is empty without a detector.
  static Window from(std::span<const float> samples, double origin, int64_t index = 0,
                     std::span<const float> speech = {});

  [[nodiscard]] int size() const { return static_cast<int>(frames.size()); }
  [[nodiscard]] double seconds() const { return static_cast<double>(samples.size()) / sample_rate; }
  [[nodiscard]] bool splice_before(int frame) const {
    return frame > 0 && frames[frame].index != frames[frame - 1].index + 1;
  }
  [[nodiscard]] bool silent() const;
  [[nodiscard]] bool certain() const;               // That some of it is speech.
  [[nodiscard]] int frame_at(double inside) const;  // The nearest that there is.
  [[nodiscard]] int frames_before(double on_clock) const;
  [[nodiscard]] Span on_clock(Span inside) const;
  [[nodiscard]] Span on_clock() const { return on_clock({0, seconds()}); }
  // How much of this the detector is sure of.
  [[nodiscard]] double speech_seconds(Span inside) const;
  [[nodiscard]] double speech_seconds() const { return speech_seconds({0, seconds()}); }
  [[nodiscard]] double speech_end() const;
  // The frame in [first, last) at which a cut does the least harm, other things equal near `aim`.
  [[nodiscard]] int best_cut(int first, int last, int aim) const;

  [[nodiscard]] Window slice(int first, int last) const;
  void append(const Window& other, int first, int last);
  void drop_front(int count);
};

}  // namespace harken::pipeline
