#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harken/transcript.h"

namespace harken {

struct SubtitleOptions {
  int max_line_width = 42;  // Display columns: a Chinese or Japanese character takes two.
  int max_line_count = 2;
  int max_words = 0;  // In a cue; 0 for no limit.
  double max_seconds = 7;
  // A cue stays on screen after its last word until both of these hold or the next one is due.
  double min_seconds = 0.8;
  double max_columns_per_second = 20;
};

// Text that is never broken across lines: a word, or a part of one that is wider than a line.
struct CueWord {
  std::string text;
  bool space_before = false;
  int64_t start_ms = 0;
  int64_t end_ms = 0;
};

struct Cue {
  int64_t start_ms = 0;
  int64_t end_ms = 0;
  std::string speaker;  // The first line leaves room for "SPEAKER: ".
  std::vector<std::vector<CueWord>> lines;
  bool right_to_left = false;  // The direction of its sentence, whatever each line starts with.
};

// Regroups segments, given in order of their starts, into cues that are broken at punctuation and
// pauses. It holds back only the last few cues. Starts only rise, and cues overlap only where
// segments do. Where a segment's times and its words' disagree, the segment's hold.
class SubtitleShaper {
 public:
  explicit SubtitleShaper(const SubtitleOptions& options = {});
  SubtitleShaper(SubtitleShaper&&) noexcept;
  SubtitleShaper& operator=(SubtitleShaper&&) noexcept;
  ~SubtitleShaper();

  std::vector<Cue> add(const Segment& segment);
  std::vector<Cue> finish(double duration);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

int display_columns(std::string_view text);

}  // namespace harken
