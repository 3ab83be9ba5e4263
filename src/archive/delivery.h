// The one way in which a file is put where a person will find it. The file is made under
// another name, and what it may replace is decided only when it is whole.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "archive/journal.h"

namespace harken::archive {

// A name that a file might take, and what it may replace there.
struct Target {
  fs::path path;
  std::optional<uint64_t> ours;  // The checksum of what Harken wrote there for the same recording.
  std::string given_up;          // The stamp of the file that --overwrite found there.
  Record record;                 // For the journal, where there is one.

  [[nodiscard]] bool holds_ours() const;
  // Whether the name is free, or holds one of those two unchanged. A file that is read-only, or is
  // another user's secret, is always kept.
  [[nodiscard]] bool is_open() const;
};

struct Delivery {
  fs::path draft;
  base::Readers
      readers;  // Of its source. It is also no more readable than a file that it replaces.
  Journal* journal = nullptr;
  // The names to try in turn, from 0. The journal is held and up to date during each call.
  std::function<Target(size_t choice)> choose;
};

// Moves the draft to the first name that is open, and returns that.
fs::path deliver(const Delivery& delivery);
// The same for text in memory. `delivery.draft` is the name that is hoped for.
fs::path deliver_text(std::string_view text, Delivery delivery);

// The stem for the outputs of x.mp3: x, then x.mp3, x.mp3.2 and so on.
std::string stem_choice(const std::string& file_name, size_t choice);

// Whether `stem` is one of those, in any letter case.
bool is_stem_choice(const std::string& file_name, const std::string& stem);

// x.srt, then x.2.srt and so on.
fs::path numbered(const fs::path& path, size_t choice);
Target named_target(const NamedOutput& output, size_t choice);

// The options, with warnings that say which file they are about.
OutputOptions naming(const fs::path& file, OutputOptions options);

// Throws unless Outputs::file_name, if there is one, suits the format and this many sources.
void check_file_name(const Outputs& outputs, size_t sources);

uint64_t file_fingerprint(const fs::path& path);

}  // namespace harken::archive
