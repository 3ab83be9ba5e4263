// The last step of shaping: a broadcaster's rules for the cues' times, and the offset.
//
// A cue that is too brief first stays longer, until the gap before the next. Then it comes earlier,
// into the silence before it, which the cue before gives up if it has had its own time. So while
// there is a rule, one cue is held back.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "output/layout.h"

namespace harken::output {

inline constexpr int64_t never = std::numeric_limits<int64_t>::max();
inline constexpr int64_t flicker_ms = 200;  // Shorter gaps and overlaps between cues are closed.

// Columns that a speaker's name takes from a cue's first line.
int indent_for(const std::string& speaker);
// All that there is to read in it, with that name.
int columns_of(const Cue& cue);

class Rules {
 public:
  struct Room {
    int64_t spoken_from = 0;   // Its lead counts from here, so a second pass adds none.
    int64_t spoken_until = 0;  // The cue is on screen for longer than this only to be read.
    int64_t next_start = never;
    int64_t recording_end = never;
  };

  Rules(const SubtitleOptions& options, std::function<void(Cue)> on_cue)
      : layout_{options}, on_cue_(std::move(on_cue)) {}

  void add(Cue cue, Room room);  // In order of their starts.
  void finish();
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Tally {
    size_t cues = 0;
    int64_t first_ms = 0;
  };

  void come_early(Cue& cue, int64_t wanted_ms);
  void deliver(Cue cue);

  Layout layout_;
  std::function<void(Cue)> on_cue_;
  std::optional<Cue> held_;
  int64_t held_needs_ = 0;    // The earliest end that `held_` can do with.
  int64_t shown_until_ = -1;  // The latest end of those before it.
  Tally too_brief_;
  size_t left_out_ = 0;
};

}  // namespace harken::output
