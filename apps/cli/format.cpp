// harken format
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "harken/error.h"
#include "harken/json_limits.h"
#include "harken/paths.h"
#include "journal.h"
#include "output_flags.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

Transcript read_transcript(const fs::path& path) {
  Transcript transcript = parse_transcript(read_text_file(path, max_transcript_bytes));
  const size_t edited = std::ranges::count_if(transcript.segments, std::not_fn(words_match_text));
  if (edited > 0) {
    note(fmt::format(R"({}: "text" and "words" differ in {}; "text" is used)", path_text(path),
                     counted(edited, "segment")));
  }
  return transcript;
}

class Saver {
 public:
  explicit Saver(const OutputSettings& settings) : settings_(settings) {}

  void save(const fs::path& input, const Transcript& transcript, Format format) {
    const fs::path folder = settings_.folder.value_or(input.parent_path());
    const std::string name = fmt::format("{}.{}", path_text(input.stem()), format_name(format));
    const fs::path path = folder / text_path(name);
    if (is_taken(path) && fs::equivalent(path, input)) return;
    if (!written_.insert(real_path(path)).second) {
      throw Error(ErrorCode::io, path_text(path) + " was just made from another input");
    }
    const std::string text = render(transcript, format, settings_.options);

    make_folders(or_here(folder));
    Journal& journal = journals_.try_emplace(folder, folder).first->second;
    const Record* earlier = is_taken(path) ? journal.find(name) : nullptr;
    if (is_taken(path) && !settings_.overwrite && !(earlier && journal.unedited(*earlier)) &&
        file_fingerprint(path) != fingerprint(text)) {
      throw Error(ErrorCode::io,
                  path_text(path) + " is not as Harken wrote it; --overwrite replaces it");
    }
    // It still counts as its recording's finished output, if it was.
    Record record = earlier ? *earlier : Record{.file = name};
    record.checksum = fingerprint(text);
    write_atomically(path, text);
    journal.add(record);
    note("Wrote " + path_text(path));
  }

 private:
  const OutputSettings& settings_;
  std::map<fs::path, Journal> journals_;
  std::set<fs::path> written_;
};

}  // namespace

int run_format(Arguments arguments) {
  OutputSettings settings;
  Flags flags("format [OPTIONS] FILE.json...",
              "Writes a saved or corrected JSON transcript in other formats and line shapes.",
              "Example:\n  harken format talk.json -f srt --max-line-width 32");
  add_output_flags(flags, settings);
  const std::vector<std::string> inputs = expand_wildcards(flags.parse(arguments));
  if (inputs.empty()) usage_error("name a transcript, as in 'harken format talk.json -f srt'");

  Saver saver(settings);
  int status = success_status;
  for (const std::string& input : inputs) {
    stop_if_interrupted();
    try {
      const fs::path path = typed_path(input);
      const Transcript transcript = read_transcript(path);
      if (inputs.size() == 1 && settings.prints()) {
        print(render(transcript, settings.formats.front(), settings.options));
      } else {
        for (const Format format : settings.formats) saver.save(path, transcript, format);
      }
    } catch (const std::exception& error) {
      report_error(about(input, failure_text(error)));
      status = failure_status;
    }
  }
  return status;
}

}  // namespace harken::cli
