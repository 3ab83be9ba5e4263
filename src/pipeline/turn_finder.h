#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>

#include "harken/live.h"

namespace harken::pipeline {

// Live positions count samples since the first.
constexpr int64_t samples_in(double seconds) { return static_cast<int64_t>(seconds * sample_rate); }
constexpr double seconds_of(int64_t samples) { return static_cast<double>(samples) / sample_rate; }

// Something that the transcriber has to do, in its turn.
struct Chore {
  enum class Kind { phrase, end_turn, flush };

  Kind kind = Kind::phrase;
  int64_t begin = 0;
  int64_t end = 0;
  bool open = false;  // A phrase that is still being spoken.
};

// Divides the detector's frames into turns, and those into phrases at short pauses.
class TurnFinder {
 public:
  // `announce` hears speech_started and speech_stopped as soon as they are known.
  TurnFinder(const LiveOptions& options, std::function<void(const LiveEvent&)> announce);

  void add_frame(float speech);
  // Ends the turn at `position`, which is at or just past the last frame.
  void flush(int64_t position);
  [[nodiscard]] int64_t position() const { return position_; }

  std::deque<Chore> chores;  // The caller takes from the front; never a phrase that is open.

 private:
  [[nodiscard]] bool in_phrase() const { return !chores.empty() && chores.back().open; }
  void end_turn(int64_t end);

  double threshold_;
  int64_t turn_pause_;
  int64_t phrase_pause_;
  std::function<void(const LiveEvent&)> announce_;
  int64_t position_ = 0;
  int64_t last_speech_ = 0;
  int64_t flushed_to_ = 0;
  int run_ = 0;  // Frames of speech in a row.
  std::optional<int64_t> turn_begin_;
};

}  // namespace harken::pipeline
