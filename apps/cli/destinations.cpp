#include "destinations.h"

#include <fmt/core.h>

#include <algorithm>

#include "harken/paths.h"
#include "journal.h"
#include "values.h"

namespace harken::cli {
namespace {

constexpr size_t max_stem_bytes = 250;  // File systems allow names of 255.

std::string stem_of(const std::string& name) { return path_text(text_path(name).stem()); }

// The first choice is 0.
std::string stem_choice(const std::string& file_name, size_t choice) {
  std::string stem = choice == 0 ? stem_of(file_name) : file_name;
  const std::string suffix = choice < 2 ? "" : fmt::format(".{}", choice);
  size_t length = std::min(stem.size(), max_stem_bytes - suffix.size());
  while (length > 0 && (stem[length] & 0xC0) == 0x80) --length;
  return stem.erase(length) + suffix;
}

}  // namespace

std::string Placement::name(Format format) const {
  return fmt::format("{}.{}", stem, format_name(format));
}

class Destinations::Folder {
 public:
  Folder(const fs::path& real, const Settings& settings)
      : real_(real), settings_(settings), journal_(real) {}

  Placement place(const Source& source) {
    journal_.refresh();
    const std::string key = key_of(source);
    Placement placement{source.output_folder()};
    const auto try_stem = [&](const std::string& stem) {
      placement.stem = stem;
      return available(source, key, placement);
    };
    const std::string usual = stem_choice(source.file_name(), 0);
    const std::string reserved = reserved_stem(key, usual);
    const Record* earlier = source.stamp.empty() ? nullptr : journal_.latest_from(key);
    if (!(!reserved.empty() && try_stem(reserved)) &&
        !(earlier && is_taken(real_ / text_path(earlier->file)) &&
          try_stem(stem_of(earlier->file))) &&
        (next_choice_.contains(source.file_name()) || !try_stem(usual))) {
      // Thousands of recordings may share a name, so each search goes on from the last.
      size_t& choice = next_choice_[source.file_name()];
      while (!try_stem(stem_choice(source.file_name(), choice))) ++choice;
    }
    unusual_stems_.erase(key);
    if (placement.stem != usual) unusual_stems_[key] = placement.stem;
    owners_[fingerprint(lower_case(placement.stem))] = fingerprint(key);

    if (placement.stem != usual) placement.displaced_from = usual;
    for (const Format format : settings_.output.formats) {
      if (!finished(source, placement, format)) placement.missing.push_back(format);
    }
    return placement;
  }

  void deliver(const Source& source, const Placement& placement, Format format,
               const fs::path& finished, uint64_t checksum) {
    const fs::path target = placement.path(format);
    const Record record{placement.name(format), key_of(source), source.stamp, recipe(format),
                        checksum};
    // In this order, a crash in between never makes an old file pass for the new one.
    const bool replaces = is_taken(target);
    if (!replaces) journal_.add(record);
    replace_file(finished, target);
    if (replaces) journal_.add(record);
  }

 private:
  [[nodiscard]] std::string reserved_stem(const std::string& key, const std::string& usual) const {
    if (const auto found = unusual_stems_.find(key); found != unusual_stems_.end())
      return found->second;
    const auto owner = owners_.find(fingerprint(lower_case(usual)));
    return owner != owners_.end() && owner->second == fingerprint(key) ? usual : "";
  }

  [[nodiscard]] std::string key_of(const Source& source) const {
    if (source.file.empty()) return "-";
    const fs::path relative = source.location().lexically_relative(real_);
    return path_text(relative.empty() ? source.location() : relative);
  }

  [[nodiscard]] uint64_t recipe(Format format) const {
    return fingerprint(settings_.recipe(format));
  }

  // A recording is still itself after its folder has moved.
  [[nodiscard]] bool made_from(const Record& record, const Source& source,
                               const std::string& key) const {
    const fs::path was = text_path(record.source);
    return record.source == key ||
           (record.stamp == source.stamp && was.filename() == source.path().filename() &&
            !is_taken(real_ / was));
  }

  [[nodiscard]] bool current(const Record* record, const Source& source, Format format) const {
    return record && !source.stamp.empty() && record->stamp == source.stamp &&
           record->recipe == recipe(format);
  }

  [[nodiscard]] bool finished(const Source& source, const Placement& placement,
                              Format format) const {
    return !settings_.output.overwrite && is_taken(placement.path(format)) &&
           current(journal_.find(placement.name(format)), source, format);
  }

  [[nodiscard]] bool available(const Source& source, const std::string& key,
                               const Placement& placement) const {
    const auto owner = owners_.find(fingerprint(lower_case(placement.stem)));
    if (owner != owners_.end() && owner->second != fingerprint(key)) return false;
    return std::ranges::all_of(all_formats(), [&](Format format) {
      const Record* record = journal_.find(placement.name(format));
      if (record && (record->source.empty() || !is_taken(real_ / text_path(record->file)))) {
        record = nullptr;
      }
      if (record && !made_from(*record, source, key)) return false;
      const fs::path path = placement.path(format);
      if (std::ranges::count(settings_.output.formats, format) == 0 || !is_taken(path)) return true;
      std::error_code ignored;
      if (fs::is_directory(path, ignored) || fs::equivalent(path, source.path(), ignored))
        return false;
      return settings_.output.overwrite || current(record, source, format) ||
             (record && !source.stamp.empty() && journal_.unedited(*record));
    });
  }

  fs::path real_;
  const Settings& settings_;
  Journal journal_;
  std::unordered_map<std::string, std::string> unusual_stems_;  // By source.
  std::unordered_map<uint64_t, uint64_t> owners_;  // Fingerprints of sources, by those of stems.
  std::unordered_map<std::string, size_t> next_choice_;  // By file name.
};

Destinations::Destinations(const Settings& settings) : settings_(settings) {}
Destinations::~Destinations() = default;

Destinations::Folder& Destinations::folder_for(const Source& source) {
  Folder*& known = spellings_[source.output_folder()];
  if (known) return *known;
  const fs::path real = real_path(or_here(source.output_folder()) / ".");
  std::unique_ptr<Folder>& folder = folders_[real / ""];
  if (!folder) folder = std::make_unique<Folder>(real, settings_);
  known = folder.get();
  return *known;
}

Placement Destinations::place(const Source& source) {
  const std::lock_guard lock(mutex_);
  return folder_for(source).place(source);
}

void Destinations::deliver(const Source& source, const Placement& placement, Format format,
                           const fs::path& finished, uint64_t checksum) {
  const std::lock_guard lock(mutex_);
  folder_for(source).deliver(source, placement, format, finished, checksum);
}

}  // namespace harken::cli
