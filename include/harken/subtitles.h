#pragma once

#include <cstdint>
#include <memory>
#include <optional>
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
  // A cue that was read from subtitles keeps its lines. With this, or with any of the four limits
  // above changed, one that is past a limit is broken anew.
  bool reshape = false;
  // A cue stays on screen after its last word until both of these hold or the next one is due. They
  // are 0.8 s and 20 columns a second by default. One that is set is a rule: it also holds for
  // times that a person wrote, and a cue may appear up to `max_lead` seconds early to keep it.
  std::optional<double> min_seconds;
  std::optional<double> max_reading_speed;
  double max_lead = 0.5;
  double min_gap = 0;  // Seconds between two cues that follow one another.
  double offset = 0;   // Added to every time. A cue that would end before zero is left out.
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
  std::string markup;          // These two are its segment's, if it has kept its shape.
  std::string placement;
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
