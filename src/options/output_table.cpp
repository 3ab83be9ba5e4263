// The options of subtitles.
#include <climits>

#include "harken/option_table.h"

namespace harken::options {

Table table(OutputOptions& options) {
  SubtitleOptions& cues = options.subtitles;
  // clang-format off
  return {
      {.name = "max_line_width", .field = &cues.max_line_width, .least = 1, .most = INT_MAX,
       .help = "Columns in a line"},
      {.name = "max_line_count", .field = &cues.max_line_count, .least = 1, .most = INT_MAX,
       .help = "Lines in a cue"},
      {.name = "max_words", .field = &cues.max_words, .least = 0, .most = INT_MAX,
       .help = "Words in a cue"},
      {.name = "max_seconds", .field = &cues.max_seconds, .least = 0.001, .most = 1e9,
       .help = "Seconds that a cue may last"},
      {.name = "highlight_words", .field = &options.highlight_words,
       .help = "Underline each word as it is spoken"},
      {.name = "reshape", .field = &cues.reshape,
       .help = "Apply those limits to the cues of an SRT or VTT input too"},
      {.name = "min_seconds", .field = &cues.min_seconds, .least = 0, .most = 60,
       .help = "Seconds that a cue must last"},
      {.name = "max_reading_speed", .field = &cues.max_reading_speed, .least = 1, .most = 1000,
       .help = "Characters a second that a cue may ask of its reader"},
      {.name = "max_lead", .field = &cues.max_lead, .least = 0, .most = 10,
       .help = "Seconds that a cue may come early, to be read"},
      {.name = "min_gap", .field = &cues.min_gap, .least = 0, .most = 10,
       .help = "Seconds between cues; 0.08 is two frames at 25 a second"},
      {.name = "offset", .field = &cues.offset, .least = -1e6, .most = 1e6, .form = Form::time,
       .help = "Add this to every time, as in -1.5 or 10:00:00"},
      {.name = "dialogue", .field = &options.dialogue,
       .help = "Leave speakers' names out, and show a quick exchange as one\n"
               "subtitle with dashes"},
  };
  // clang-format on
}

}  // namespace harken::options
