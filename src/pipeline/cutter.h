#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "transcribe/window.h"

namespace harken {

struct CutOptions {
  std::optional<double> threshold;  // Of the detector. Without one every frame is kept.
  bool short_windows = false;       // Cuts at every clear pause, where the language may change.
};

// Takes long pauses out of one channel, and packs what is left into windows cut at short ones.
class Cutter {
 public:
  explicit Cutter(const CutOptions& options) : options_(options) {}

  void push(const Window& audio, bool last);
  // Nothing still to come starts before this time.
  [[nodiscard]] double frontier() const;

  // The caller takes from these.
  std::deque<Window> windows;
  std::vector<Span> skipped;  // Long, loud stretches with no speech in them.

 private:
  void mark(int frame);
  void release(int count);
  void note_dropped(int frame);
  void close_skipped();
  void cut_windows();
  [[nodiscard]] std::optional<int> next_cut() const;
  void emit(int count);

  CutOptions options_;
  Window held_;  // Frames that speech still to come may claim.
  std::vector<bool> keep_;
  std::optional<int64_t> last_speech_;
  int run_ = 0;        // Frames in a row that might be speech,
  bool sure_ = false;  // and whether one of them is.
  Window kept_;
  Span loud_span_;
  int loud_frames_ = 0;
};

}  // namespace harken
