#include "subtitle_flags.h"

#include "option_flags.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {

void add_subtitle_flags(Flags& flags, OutputOptions& options) {
  options.on_warning = warn;
  SubtitleOptions& cues = options.subtitles;
  const auto add_limit = [&](const std::string& name, const std::string& help, int& limit) {
    flags.value(name, "N", help, [&cues, &limit](const std::string& typed) {
      if (is_none(typed)) return;
      limit = static_cast<int>(parse_integer(typed, 1, 100000));
      cues.reshape = true;
    });
  };
  flags.heading("Subtitles");
  add_limit("--max-line-width", "Columns in a line (42)", cues.max_line_width);
  add_limit("--max-line-count", "Lines in a cue (2)", cues.max_line_count);
  add_limit("--max-words,--max-words-per-line", "Words in a cue", cues.max_words);
  flags.value("--max-cue-duration", "S", "Seconds that a cue may last (7)",
              [&cues](const std::string& typed) {
                cues.max_seconds = parse_number(typed, 1, 60);
                cues.reshape = true;
              });
  const options::Table rows = options::table(options);
  options::Option least = find(rows, "min_seconds");
  least.name = "min_cue_duration";
  add_option(flags, least);
  for (const char* name :
       {"max_reading_speed", "max_lead", "min_gap", "offset", "highlight_words", "dialogue"}) {
    add_option(flags, find(rows, name));
  }
}

}  // namespace harken::cli
