// harken format
#include <fmt/core.h>

#include <algorithm>

#include "base/json_limits.h"
#include "base/paths.h"
#include "base/text_file.h"
#include "output_flags.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

Transcript read_transcript(const fs::path& path) {
  const std::string text = base::read_text_file(path, base::max_transcript_bytes);
  Transcript transcript = parse_transcript(text);
  // The warnings in JSON are old news.
  if (!base::without_margins(text).starts_with('{')) {
    for (const std::string& warning : transcript.warnings)
      warn(base::path_text(path) + ": " + warning);
  }
  const size_t edited = std::ranges::count_if(transcript.segments, std::not_fn(words_match_text));
  if (edited > 0) {
    note(fmt::format(R"({}: "text" and "words" differ in {}; "text" is used)",
                     base::path_text(path), counted(edited, "segment")));
  }
  return transcript;
}

}  // namespace

int run_format(Arguments arguments) {
  archive::Outputs settings;
  Flags flags("format [OPTIONS] FILE...",
              "Writes a JSON transcript, an SRT or a WebVTT file in other formats and shapes.",
              "Examples:\n  harken format talk.json -f srt --max-line-width 32\n"
              "  harken format film.srt -f vtt --max-reading-speed 17 --offset -1.5");
  add_output_flags(flags, settings);
  const std::vector<std::string> inputs = base::expand_wildcards(flags.parse(arguments));
  if (inputs.empty()) usage_error("name a transcript, as in 'harken format talk.json -f srt'");
  check_destination(settings, inputs.size());

  int status = success_status;
  const auto announce = [&](const fs::path& wanted, const fs::path& written) {
    if (!announce_output(settings, wanted, written, {typed_path(inputs.front())}))
      status = failure_status;
  };
  archive::Saver saver(settings, announce, &interrupted());
  for (const std::string& input : inputs) {
    stop_if_interrupted();
    try {
      const fs::path path = typed_path(input);
      const Transcript transcript = read_transcript(path);
      if (inputs.size() == 1 && prints(settings)) {
        settings.options.recording = base::path_text(path.stem());
        print(render(transcript, settings.formats.front(), settings.options));
      } else {
        saver.save(path, transcript);
      }
    } catch (const std::exception& error) {
      report_error(base::about(input, failure_text(error)));
      status = failure_status;
    }
  }
  return status;
}

}  // namespace harken::cli
