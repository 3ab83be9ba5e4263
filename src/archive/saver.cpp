#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "archive/delivery.h"
#include "base/paths.h"

namespace harken::archive {
namespace {

constexpr size_t corrections_remembered = 16;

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

}  // namespace

// It remembers the journals that it has read, and the files that it has written, which `overwrite`
// must not give up to a later input of the same name.
class Saver::State {
 public:
  State(Outputs outputs, OnDelivery on_delivery, const std::atomic<bool>* cancel)
      : outputs_(std::move(outputs)), on_delivery_(std::move(on_delivery)), cancel_(cancel) {}

  void save(const fs::path& path, const Transcript& transcript, const fs::path& recording) {
    check_file_name(outputs_, ++saved_);
    const Record origin = origin_of(path, transcript);
    const uint64_t state = file_fingerprint(path);
    const bool untouched = state == origin.checksum && origin.corrections.empty();
    const fs::path& namesake = recording.empty() || recording == "-" ? path : recording;
    const Input input{path,
                      namesake,
                      recording,
                      transcript,
                      origin,
                      Landmarks::of(transcript),
                      untouched ? 0 : state};
    const fs::path folder = outputs_.folder.value_or(namesake.parent_path());
    base::make_folders(or_here(folder));
    for (const Format format : outputs_.formats) save(input, folder, format);
  }

 private:
  struct Input {
    const fs::path& path;
    const fs::path& namesake;
    const fs::path& recording;  // Empty unless it is a script.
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
    return journals_.try_emplace(real, real, cancel_).first->second;
  }

  Record origin_of(const fs::path& path, const Transcript& transcript) {
    const Record* record = journal_of(path.parent_path()).find(base::path_text(path.filename()));
    return record && record->landmarks.found_in(transcript) ? *record : Record();
  }

  void save(const Input& input, const fs::path& folder, Format format) {
    const auto path_for = [&](size_t choice) {
      if (!outputs_.file_name.empty())
        return numbered(folder / base::text_path(outputs_.file_name), choice);
      const std::string stem = stem_choice(base::path_text(input.namesake.filename()), choice);
      return folder / base::text_path(fmt::format("{}.{}", stem, format_name(format)));
    };
    std::error_code ignored;
    if (format == Format::json && input.recording.empty() &&
        fs::equivalent(path_for(0), input.path, ignored))
      return;
    const std::string text =
        render(input.transcript, format, naming(path_for(0), outputs_.options));
    Journal& journal = journal_of(folder);
    const auto choose = [&](size_t choice) {
      // Once the transcript has gone on under a later name, the corrections here are left behind.
      bool left_behind = false;
      for (size_t later = choice + 1; !left_behind && is_taken(path_for(later)); ++later) {
        const Record* record = journal.find(base::path_text(path_for(later).filename()));
        left_behind = record && record->transcript == journal.key_of(base::real_path(input.path)) &&
                      record->landmarks.found_in(input.transcript);
      }
      return target_for(input, journal, path_for(choice), choice == 0, base::fingerprint(text),
                        left_behind);
    };
    base::Readers readers = readers_from(input.path, folder) & readers_from(input.namesake, folder);
    if (input.recording == "-") readers = readers & readers_from_standard_input(folder);
    const fs::path written = deliver_text(text, {path_for(0), readers, &journal, choose});
    written_.insert(base::real_path(written));
    if (on_delivery_) on_delivery_(path_for(0), written);
  }

  [[nodiscard]] Target target_for(const Input& input, const Journal& journal, const fs::path& path,
                                  bool usual, uint64_t checksum, bool left_behind) const {
    Target target{path};
    std::error_code ignored;
    if (fs::equivalent(path, input.path, ignored) || fs::equivalent(path, input.namesake, ignored))
      return target;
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
    // A name that the output merely falls back to may hold anything.
    const bool expected =
        outputs_.file_name.empty() ? !anothers && (usual || own || there.transcript == key) : usual;
    if (outputs_.overwrite && expected && !written_.contains(base::real_path(path))) {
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

  Outputs outputs_;
  OnDelivery on_delivery_;
  const std::atomic<bool>* cancel_;
  std::map<fs::path, Journal> journals_;
  std::set<fs::path> written_;
  size_t saved_ = 0;
};

Saver::Saver(Outputs outputs, OnDelivery on_delivery, const std::atomic<bool>* cancel)
    : state_(std::make_unique<State>(std::move(outputs), std::move(on_delivery), cancel)) {}
Saver::~Saver() = default;

void Saver::save(const fs::path& path, const Transcript& transcript, const fs::path& recording) {
  state_->save(path, transcript, recording);
}

}  // namespace harken::archive
