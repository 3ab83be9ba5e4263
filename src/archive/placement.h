// Where one recording's outputs go.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "archive/paths.h"

namespace harken::archive {

struct Placement {
  fs::path folder;
  std::string stem;
  std::vector<Format> missing;  // None when the recording is finished.
  std::string doubt;            // About what is finished.
  // For each that is missing: who may read it, and what --overwrite found under its name.
  std::map<Format, base::Readers> readers;
  std::map<Format, std::string> given_up;
  std::string extension;  // Of an output that the user named, as it was typed.

  [[nodiscard]] std::string name(Format format) const;
  [[nodiscard]] fs::path path(Format format) const {
    return folder / base::text_path(name(format));
  }
  // Where its text grows.
  [[nodiscard]] fs::path draft(Format format) const;
  [[nodiscard]] bool has_drafts() const;
};

}  // namespace harken::archive
