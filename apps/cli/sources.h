// Finds the recordings that the command line names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harken/audio_input.h"
#include "paths.h"

namespace harken::cli {

struct Source {
  fs::path path;      // Empty for standard input.
  fs::path location;  // The same, through its real folder.
  fs::path output_folder;
  uint64_t bytes = 0;
  std::string stamp;  // Changes when the file does. Empty for a stream, which is new every time.

  [[nodiscard]] std::string name() const {
    return path.empty() ? "standard input" : path_text(path);
  }
  [[nodiscard]] std::string file_name() const {
    return path.empty() ? "stdin" : path_text(path.filename());
  }
  [[nodiscard]] AudioInput input() const {
    return path.empty() ? AudioInput(StandardInput()) : AudioInput(path);
  }
};

struct Sources {
  std::vector<Source> found;            // Each file once; a folder's in the order of their names.
  std::vector<std::string> unreadable;  // Already reported.
  size_t ignored = 0;                   // Files in folders that are neither audio nor video.
  bool has_folder = false;
};

// One folder is mirrored at `output`; each of several, under its own name there.
Sources find_sources(const std::vector<std::string>& inputs, const std::optional<fs::path>& output);

}  // namespace harken::cli
