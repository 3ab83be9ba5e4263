// Finds the recordings that a run's inputs name.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "archive/paths.h"

namespace harken::archive {

// Recordings share their folders, since a path takes hundreds of bytes.
struct Source {
  struct Folders {
    fs::path typed;
    fs::path real;
    fs::path output;
    int mirrored = 0;  // So many of the last parts of `output` stand for those of `real`.
    bool operator==(const Folders&) const = default;
  };

  std::shared_ptr<const Folders> folders;
  fs::path::string_type file;  // Its name there. Empty for standard input.
  uint64_t bytes = 0;
  bool is_stream = true;  // It is new every time, and cannot be resumed.

  [[nodiscard]] fs::path path() const { return folders->typed / file; }
  [[nodiscard]] fs::path location() const { return folders->real / file; }
  [[nodiscard]] const fs::path& output_folder() const { return folders->output; }
  [[nodiscard]] std::string name() const {
    return file.empty() ? "standard input" : base::path_text(path());
  }
  [[nodiscard]] std::string file_name() const {
    return file.empty() ? "stdin" : base::path_text(file);
  }
  [[nodiscard]] AudioInput input() const {
    return file.empty() ? AudioInput(StandardInput()) : AudioInput(path());
  }
  [[nodiscard]] base::Readers readers() const {
    return file.empty() ? readers_from_standard_input(output_folder())
                        : readers_from(path(), output_folder());
  }
  // A folder that mirrors another is no more readable than that one.
  void make_output_folder() const;
};

struct Sources {
  std::vector<Source> found;  // Each file once; a folder's in the order of their names.
  size_t ignored = 0;         // Files in folders that are neither audio nor video.
  Source::Folders root;       // Of the output folder.

  void make_output_root() const;
};

// One folder is mirrored at `output`; each of several, under its own name there. What cannot be
// read gets a failed result.
Sources find_sources(const std::vector<fs::path>& inputs, const std::optional<fs::path>& output,
                     const RunObserver& observer);

}  // namespace harken::archive
