#include "output_flags.h"

#include <algorithm>
#include <utility>

#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

void add_formats(const std::string& typed, std::vector<Format>& formats) {
  for (const std::string& name : split(typed, ',')) {
    if (name.empty() && !formats.empty()) continue;
    if (base::lower_case(name) == "all") {
      formats.assign(all_formats().begin(), all_formats().end());
    } else if (std::ranges::count(formats, parse_format(name)) == 0) {
      formats.push_back(parse_format(name));
    }
  }
}

void add_limit(Flags& flags, const std::string& name, const std::string& help, int& limit) {
  flags.value(name, "N", help, [&limit](const std::string& typed) {
    if (!is_none(typed)) limit = static_cast<int>(parse_integer(typed, 1, 100000));
  });
}

}  // namespace

void add_output_flags(Flags& flags, archive::Outputs& settings) {
  flags.heading("Output");
  flags.value("-f,--output-format", "LIST",
              "txt (default), srt, vtt, json, tsv, csv, lrc, a comma list, or all",
              [&settings, first = true](const std::string& typed) mutable {
                if (std::exchange(first, false)) settings.formats.clear();
                add_formats(typed, settings.formats);
              });
  flags.value("-o,--output-dir", "DIR",
              "Write NAME.EXT there. Without it one input in one format is\n"
              "printed, and anything more is written beside its source",
              [&](const std::string& typed) { settings.folder = typed_path(typed); });
  flags.toggle("--overwrite", "Redo finished inputs, and replace files that Harken did not write",
               settings.overwrite);
  flags.toggle("--verbose", "", [](bool on) { set_quiet(!on); });
  flags.toggle("-q,--quiet", "Print only results, warnings and errors", set_quiet);

  flags.heading("Subtitles");
  SubtitleOptions& subtitles = settings.options.subtitles;
  add_limit(flags, "--max-line-width", "Columns in a line (42)", subtitles.max_line_width);
  add_limit(flags, "--max-line-count", "Lines in a cue (2)", subtitles.max_line_count);
  add_limit(flags, "--max-words,--max-words-per-line", "Words in a cue", subtitles.max_words);
  flags.value(
      "--max-cue-duration", "S", "Seconds that a cue may last (7)",
      [&](const std::string& typed) { subtitles.max_seconds = parse_number(typed, 1, 60); });
  flags.toggle("--highlight-words", "Underline each word as it is spoken",
               settings.options.highlight_words);
}

}  // namespace harken::cli
