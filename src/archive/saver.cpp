// harken format
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/json_limits.h"
#include "base/paths.h"
#include "base/text_file.h"
#include "delivery.h"
#include "harken/error.h"
#include "output_flags.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

constexpr size_t corrections_remembered = 16;

Transcript read_transcript(const fs::path& path) {
  Transcript transcript = parse_transcript(base::read_text_file(path, base::max_transcript_bytes));
  const size_t edited = std::ranges::count_if(transcript.segments, std::not_fn(words_match_text));
  if (edited > 0) {
    note(fmt::format(R"({}: "text" and "words" differ in {}; "text" is used)",
                     base::path_text(path), counted(edited, "segment")));
  }
  return transcript;
}

// Version 1 knew a recording by its name, size and time.
bool same_recording(const Record& a, const Record& b) {
  if (a.part != b.part) return false;
  if (a.recording.sample != 0 && b.recording.sample != 0) {
    return a.recording.sample == b.recording.sample;
  }
  return !a.recording.stamp.empty() && a.recording.stamp == b.recording.stamp &&
         base::text_path(a.source).filename() == base::text_path(b.source).filename();
}

bool different_recordings(const Record& a, const Record& b) {
  const auto is_known = [](const Record& record) { return record.recording != Identity(); };
  return is_known(a) && is_known(b) && !same_recording(a, b);
}

class Saver {
 public:
  explicit Saver(const OutputSettings& settings) : settings_(settings) {}

  void save(const fs::path& path, const Transcript& transcript) {
    const Record origin = origin_of(path, transcript);
    const uint64_t state = file_fingerprint(path);
    const bool untouched = state == origin.checksum && origin.corrections.empty();
    const Input input{path, transcript, origin, Landmarks::of(transcript), untouched ? 0 : state};
    const fs::path folder = settings_.folder.value_or(path.parent_path());
    base::make_folders(or_here(folder));
    for (const Format format : settings_.formats) save(input, folder, format);
  }

 private:
  struct Input {
    const fs::path& path;
    const Transcript& transcript;
    Record origin;  // Empty unless Harken wrote it, perhaps before it was corrected.
    Landmarks landmarks;
    uint64_t correction;  // The file's fingerprint, or 0 while it is as it was transcribed.
  };

  // Whether `there` may hold corrections that the input lacks: it has been transcribed anew, or put
  // back to an earlier state.
  static bool lacks_corrections(const Input& input, const Record& there) {
    if (there.corrections.empty() || there.corrections.back() == input.correction) return false;
    return input.correction == 0 || there.edition != input.origin.edition ||
           std::ranges::count(there.corrections, input.correction) > 0;
  }

  Journal& journal_of(const fs::path& folder) {
    const fs::path real = base::real_path(or_here(folder) / ".") / "";
    return journals_.try_emplace(real, real).first->second;
  }

  Record origin_of(const fs::path& path, const Transcript& transcript) {
    const Record* record = journal_of(path.parent_path()).find(base::path_text(path.filename()));
    return record && record->landmarks.found_in(transcript) ? *record : Record();
  }

  void save(const Input& input, const fs::path& folder, Format format) {
    const auto path_for = [&](size_t choice) {
      const std::string stem = stem_choice(base::path_text(input.path.filename()), choice);
      return folder / base::text_path(fmt::format("{}.{}", stem, format_name(format)));
    };
    if (std::error_code ignored; fs::equivalent(path_for(0), input.path, ignored)) return;
    const std::string text = render(input.transcript, format, settings_.options);
    Journal& journal = journal_of(folder);
    const auto choose = [&](size_t choice) {
      // Once the transcript has gone on under a later name, the corrections here are left behind.
      bool left_behind = false;
      for (size_t later = choice + 1; !left_behind && is_taken(path_for(later)); ++later) {
        const Record* record = journal.find(base::path_text(path_for(later).filename()));
        left_behind = record && record->transcript == journal.key_of(base::real_path(input.path)) &&
                      record->landmarks.found_in(input.transcript);
      }
      return target_for(input, journal, path_for(choice), base::fingerprint(text), left_behind);
    };
    const fs::path written =
        deliver_text(text, {path_for(0), readers_from(input.path, folder), &journal, choose});
    written_.insert(base::real_path(written));
    warn_if_displaced(path_for(0), written);
    note("Wrote " + base::path_text(written));
  }

  [[nodiscard]] Target target_for(const Input& input, const Journal& journal, const fs::path& path,
                                  uint64_t checksum, bool left_behind) const {
    Target target{path};
    const std::string key = journal.key_of(base::real_path(input.path));
    const Record* earlier = journal.find(base::path_text(path.filename()));
    const Record there = earlier ? *earlier : Record();
    const bool anothers = different_recordings(there, input.origin);
    const bool own =
        !anothers && (there.transcript.empty()
                          ? same_recording(there, input.origin)
                          : there.transcript == key && there.landmarks.found_in(input.transcript));
    const bool unclaimed = there.source.empty() && there.transcript.empty();
    // Where the bytes are the same already, nothing is lost.
    if (own || unclaimed) target.ours = checksum;
    const bool precious =
        lacks_corrections(input, there) || (left_behind && !there.corrections.empty());
    if (own && !precious && !target.holds_ours()) target.ours = there.checksum;
    if (settings_.overwrite && !anothers && !written_.contains(base::real_path(path))) {
      target.given_up = file_stamp(path);
    }

    // It still counts as its recording's finished output, if it was.
    target.record =
        own ? there : Record{.recording = input.origin.recording, .part = input.origin.part};
    target.record.edition = input.origin.edition;
    std::vector<uint64_t>& corrections = target.record.corrections;
    std::erase(corrections, input.correction);
    corrections.push_back(input.correction);
    if (corrections.size() > corrections_remembered) corrections.erase(corrections.begin());
    if (input.correction == 0) corrections.clear();
    target.record.checksum = checksum;
    target.record.transcript = key;
    target.record.landmarks = input.landmarks;
    return target;
  }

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
  const std::vector<std::string> inputs = base::expand_wildcards(flags.parse(arguments));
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
        saver.save(path, transcript);
      }
    } catch (const std::exception& error) {
      report_error(about(input, failure_text(error)));
      status = failure_status;
    }
  }
  return status;
}

}  // namespace harken::cli
