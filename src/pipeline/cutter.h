#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "pipeline/window.h"

namespace harken::pipeline {

inline constexpr const char* skipped_warning =
    "loud audio with no speech in it was skipped (--no-vad decodes it)";

struct CutOptions {
  double longest_window = 0;                    // In seconds.
  audio::MakeDetector make_detector = nullptr;  // For a second opinion on brief sounds.
  std::optional<double> threshold;              // Of the detector. Without one every frame is kept.
};

// A second opinion on a brief sound. A detector takes the onset of many a note or hum for a voice,
// but not once it has heard the same sound a few times; speech it goes on hearing.
float speech_when_repeated(audio::SpeechDetector& fresh, std::span<const float> samples);

// Takes long pauses out of one channel, and packs what is left into windows cut at short ones.
//
// A frame passes through four queues. In `held_` its fate is open, because speech that starts up
// to three seconds later may still claim it as a short pause or a lead-in. If none does, it waits
// in `unheard_` to be judged by its level, since the detector misses much singing and speech under
// music. It is then either dropped or appended to `kept_`, where a jump in the frames' indices
// marks a splice. Once `kept_` holds more than a window, its front is cut off at the best pause and
// moves to `windows`. Speech that has waited two minutes for more leaves as a short window, so that
// progress never stalls.
class Cutter {
 public:
  explicit Cutter(const CutOptions& options) : options_(options) {}

  void push(const Window& audio, bool last);
  // Nothing still to come starts before this time.
  [[nodiscard]] double frontier() const;

  // The caller takes from these.
  std::deque<Window> windows;
  std::vector<Span> skipped;  // Long stretches of loud, steady noise.

 private:
  void mark(int frame);
  void release(int count);
  void judge_unheard();
  void close_skipped();
  [[nodiscard]] std::optional<int> next_cut() const;
  void emit(int count);

  CutOptions options_;
  Window held_;  // Frames that speech still to come may claim.
  std::vector<bool> keep_;
  std::optional<int64_t> last_speech_;
  int run_ = 0;             // Frames in a row that might be speech,
  bool sure_ = false;       // and whether one of them is.
  float speech_level_ = 0;  // A running mean.
  Window unheard_;
  Window kept_;
  Span loud_span_;
  int loud_frames_ = 0;
};

}  // namespace harken::pipeline
