#include "archive/destinations.h"

#include <algorithm>
#include <random>

#include "archive/delivery.h"
#include "archive/resume_log.h"
#include "base/paths.h"

namespace harken::archive {
namespace {

std::string stem_of(const Record& record) {
  return base::path_text(base::text_path(record.file).stem());
}

bool has_format(const Record& record, Format format) {
  return base::lower_case(record.file).ends_with('.' + std::string(format_name(format)));
}

}  // namespace

class Destinations::Folder {
 public:
  Folder(const fs::path& real, const Request& request, const Recipes& recipes,
         const std::atomic<bool>* cancel)
      : real_(real),
        request_(request),
        recipes_(recipes),
        journal_(real, cancel),
        named_(base::text_path(request.outputs.file_name)) {}

  Placement place(const Recording& recording) {
    journal_.refresh();
    Placement placement{recording.source.output_folder(), {}, request_.outputs.formats};
    placement.extension = base::path_text(named_.extension());
    const std::vector<const Record*> earlier = outputs_of(recording);
    for (const Record* record : earlier) count_if_finished(*record, recording, placement);
    if (placement.missing.empty()) return placement;

    choose_stem(recording, placement, Moment::planning);
    // These are its own too, if it has moved.
    for (const Format format : std::vector(placement.missing)) {
      const Record* record = own_record(recording, placement.name(format));
      if (record) count_if_finished(*record, recording, placement);
    }
    const base::Readers of_source = recording.source.readers();
    for (const Format format : placement.missing) {
      base::Readers readers = of_source & base::Readers::of(placement.path(format));
      for (const Record* record : earlier) {
        if (has_format(*record, format)) readers = readers & base::Readers::of(path_of(*record));
      }
      placement.readers[format] = readers;
      if (overwrites(recording, placement))
        placement.given_up[format] = file_stamp(placement.path(format));
    }
    return placement;
  }

  std::vector<fs::path> deliver(const Recording& recording, const Placement& planned,
                                const std::map<Format, uint64_t>& checksums, Record record) {
    record.source = key_of(recording.source);
    record.recording = recording.identity();
    record.part = recording.part;
    std::random_device random;
    record.edition = uint64_t{random()} << 32 | random();
    std::vector<fs::path> written;
    for (Placement now = planned; !now.missing.empty(); now.missing.erase(now.missing.begin())) {
      const Format format = now.missing.front();
      record.recipe = recipes_.of(format);
      record.checksum = checksums.at(format);
      const auto choose = [&](size_t /*choice*/) {
        if (!available(recording, now, Moment::delivery)) {
          now.given_up.clear();
          choose_stem(recording, now, Moment::delivery);
        }
        Target target = target_for(recording, now, format);
        target.record = record;
        return target;
      };
      // The recording, or the output that was meant to be replaced, may have become private since.
      const base::Readers readers = planned.readers.at(format) & recording.source.readers() &
                                    base::Readers::of(planned.path(format));
      written.push_back(archive::deliver({planned.draft(format), readers, &journal_, choose}));
    }
    return written;
  }

 private:
  enum class Moment { planning, delivery };

  [[nodiscard]] std::string key_of(const Source& source) const {
    return source.file.empty() ? "-" : journal_.key_of(source.location());
  }

  [[nodiscard]] fs::path path_of(const Record& record) const {
    return real_ / base::text_path(record.file);
  }

  // The same options choose the same part, which is all that is known of a version 1 record.
  [[nodiscard]] bool is_of_part(const Record& record, const Part& part) const {
    if (record.part.excerpt == part.excerpt && (!part.track || record.part.track == part.track)) {
      return true;
    }
    return std::ranges::any_of(all_formats(), [&](Format format) {
      return has_format(record, format) && record.recipe.matches(recipes_.of(format));
    });
  }

  // A recording is still itself after it has moved. A copy is another, with outputs of its own.
  [[nodiscard]] bool belongs(const Record& record, const Recording& recording) const {
    if (!recording.is(record.recording) || !is_of_part(record, recording.part)) return false;
    if (record.source.empty() || record.source == key_of(recording.source)) return true;
    const fs::path was = base::text_path(record.source);
    const bool vouched = record.recording.sample != 0 || was.filename() == recording.source.file;
    return vouched && !is_taken(real_ / was);
  }

  [[nodiscard]] const Record* own_record(const Recording& recording,
                                         const std::string& file) const {
    const Record* record = journal_.find(file);
    return record && belongs(*record, recording) ? record : nullptr;
  }

  [[nodiscard]] std::vector<const Record*> outputs_of(const Recording& recording) const {
    std::vector<const Record*> records = journal_.made_from(key_of(recording.source));
    std::erase_if(records, [&](const Record* record) {
      // Only a name that this run could choose will do.
      const bool suits = named_.empty()
                             ? is_stem_choice(recording.source.file_name(), stem_of(*record))
                             : record->file == request_.outputs.file_name;
      return !suits || !belongs(*record, recording);
    });
    return records;
  }

  // It may have been corrected since. But while its draft is still there, it may also be a file
  // that the user saved after a crash between the record and the move.
  [[nodiscard]] bool is_finished(const Record& record, Format format) const {
    return !request_.outputs.overwrite && !record.incomplete && has_format(record, format) &&
           record.recipe.matches(recipes_.of(format)) &&
           (!is_taken(Placement{real_, stem_of(record)}.draft(format)) ||
            Target{path_of(record), record.checksum}.holds_ours());
  }

  void count_if_finished(const Record& record, const Recording& recording, Placement& placement) {
    const auto format = std::ranges::find_if(
        placement.missing, [&](Format wanted) { return is_finished(record, wanted); });
    if (format == placement.missing.end()) return;
    if (placement.doubt.empty()) placement.doubt = record.doubt;
    placement.stem = stem_of(record);
    bring_up_to_date(record, recording, *format);
    placement.missing.erase(format);
  }

  // Adds the digests that version 1 lacked, and follows a recording that was moved or touched.
  void bring_up_to_date(const Record& record, const Recording& recording, Format format) {
    Record now = record;
    now.source = key_of(recording.source);
    now.recording = recording.renewed(record.recording);
    if (record.part == Part()) now.part = recording.part;
    if (record.recipe.exact == 0) now.recipe = recipes_.of(format);
    if (now.source == record.source && now.recording == record.recording &&
        now.recipe == record.recipe && now.part == record.part) {
      return;
    }
    try {
      const uint64_t checksum = record.checksum;
      Journal::Hold hold(journal_, recording.source.readers() & base::Readers::of(path_of(record)));
      if (record.checksum == checksum) hold.add(now);  // Unless another process has just redone it.
    } catch (const Error&) {
      return;  // A finished folder may be read-only.
    }
  }

  // --overwrite covers the names at which the user expects the outputs: the usual one, and one that
  // they have already. A name that they merely fall back to may hold anything.
  [[nodiscard]] bool overwrites(const Recording& recording, const Placement& placement) const {
    if (!request_.outputs.overwrite) return false;
    if (placement.stem == nth_stem(recording.source.file_name(), 0)) return true;
    return named_.empty() && std::ranges::any_of(all_formats(), [&](Format format) {
             return own_record(recording, placement.name(format)) != nullptr;
           });
  }

  [[nodiscard]] Target target_for(const Recording& recording, const Placement& placement,
                                  Format format) const {
    Target target{placement.path(format)};
    const Record* record = own_record(recording, placement.name(format));
    if (record && record->transcript.empty() && record->corrections.empty()) {
      target.ours = record->checksum;
    }
    if (placement.given_up.contains(format)) target.given_up = placement.given_up.at(format);
    return target;
  }

  // Whether anything under this stem, finished or not, was made for another recording.
  [[nodiscard]] bool is_anothers(const Recording& recording, const Placement& placement) const {
    const auto owner = owners_.find(base::fingerprint(base::lower_case(placement.stem)));
    if (owner != owners_.end() && owner->second != base::fingerprint(key_of(recording.source)))
      return true;
    if (ResumeLog::is_barred(placement)) return true;
    return std::ranges::any_of(
               all_formats(),
               [&](Format format) {
                 // A file that the user named has no siblings, and is theirs to give up.
                 if (!named_.empty() &&
                     (request_.outputs.overwrite || format != request_.outputs.formats.front()))
                   return false;
                 const Record* record = journal_.find(placement.name(format));
                 const bool attributed =
                     record && (!record->source.empty() || record->recording.sample != 0);
                 return attributed && !belongs(*record, recording);
               }) ||
           (placement.has_drafts() &&
            ResumeLog::is_anothers(placement, recipes_.resume_key(recording, placement.missing)));
  }

  [[nodiscard]] bool available(const Recording& recording, const Placement& placement,
                               Moment moment) const {
    if (is_anothers(recording, placement)) return false;
    return std::ranges::all_of(placement.missing, [&](Format format) {
      Target target = target_for(recording, placement, format);
      if (std::error_code ignored; fs::equivalent(target.path, recording.source.path(), ignored)) {
        return false;
      }
      if (moment == Moment::planning) {
        const Record* record = own_record(recording, placement.name(format));
        if (record && is_finished(*record, format)) return true;
        if (overwrites(recording, placement)) target.given_up = file_stamp(target.path);
      }
      return target.is_open();
    });
  }

  [[nodiscard]] std::string nth_stem(const std::string& source_name, size_t choice) const {
    if (named_.empty()) return stem_choice(source_name, choice);
    return base::path_text(numbered(named_, choice).stem());
  }

  void choose_stem(const Recording& recording, Placement& placement, Moment moment) {
    const std::string key = key_of(recording.source);
    const std::string name = recording.source.file_name();
    const auto try_stem = [&](const std::string& stem) {
      placement.stem = stem;
      return available(recording, placement, moment);
    };
    const std::string usual = nth_stem(name, 0);
    std::vector<std::string> preferred;
    if (const auto found = unusual_stems_.find(key); found != unusual_stems_.end()) {
      preferred.push_back(found->second);
    }
    for (const Record* record : outputs_of(recording)) preferred.push_back(stem_of(*record));
    preferred.push_back(usual);
    if (std::ranges::none_of(preferred, try_stem)) {
      // Thousands of recordings may share a name, so each search goes on from the last.
      size_t& choice = next_choice_[name];
      while (!try_stem(nth_stem(name, choice))) ++choice;
    }
    unusual_stems_.erase(key);
    if (placement.stem != usual) unusual_stems_[key] = placement.stem;
    owners_[base::fingerprint(base::lower_case(placement.stem))] = base::fingerprint(key);
  }

  fs::path real_;
  const Request& request_;
  const Recipes& recipes_;
  Journal journal_;
  fs::path named_;                                              // Outputs::file_name
  std::unordered_map<std::string, std::string> unusual_stems_;  // By source.
  std::unordered_map<uint64_t, uint64_t> owners_;  // Fingerprints of sources, by those of stems.
  std::unordered_map<std::string, size_t> next_choice_;  // By file name.
};

Destinations::Destinations(const Request& request, const Recipes& recipes,
                           const std::atomic<bool>* cancel)
    : request_(request), recipes_(recipes), cancel_(cancel) {}
Destinations::~Destinations() = default;

Destinations::Folder& Destinations::folder_for(const Source& source) {
  Folder*& known = spellings_[source.output_folder()];
  if (known) return *known;
  const fs::path real = base::real_path(or_here(source.output_folder()) / ".");
  std::unique_ptr<Folder>& folder = folders_[real / ""];
  if (!folder) folder = std::make_unique<Folder>(real, request_, recipes_, cancel_);
  known = folder.get();
  return *known;
}

Placement Destinations::place(const Recording& recording) {
  const std::lock_guard lock(mutex_);
  return folder_for(recording.source).place(recording);
}

std::vector<fs::path> Destinations::deliver(const Recording& recording, const Placement& placement,
                                            const std::map<Format, uint64_t>& checksums,
                                            const Record& verdict) {
  const std::lock_guard lock(mutex_);
  return folder_for(recording.source).deliver(recording, placement, checksums, verdict);
}

}  // namespace harken::archive
