#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/text.h"

namespace harken::cli {

namespace fs = std::filesystem;

inline void append(base::File& file, std::string_view text) {
  file.write_at(file.size(), std::as_bytes(std::span(text)));
}

// True for a dangling link too.
inline bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

// The size and time of a regular file, which change when it is saved. Empty for anything else.
std::string file_stamp(const fs::path& path);

// Who may read what is made from `source` and put in `folder`: those who can read the source and
// get to it. A folder that is above both guards both alike, and so does not count.
base::Readers readers_from(const fs::path& source, const fs::path& folder);
base::Readers readers_from_standard_input(const fs::path& folder);

// Removes a file or folder of ours, unless it has been moved away by then.
class Scratch {
 public:
  explicit Scratch(fs::path path) : path_(std::move(path)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { remove(); }

  [[nodiscard]] const fs::path& path() const { return path_; }
  void remove() const;

 private:
  fs::path path_;
};

// A path as typed, if it exists. Otherwise it loses the spaces, carriage return and quotes that
// scripts and pasting put around it, and "~/" is the home folder.
fs::path typed_path(std::string_view typed);

inline fs::path or_here(const fs::path& folder) { return folder.empty() ? "." : folder; }

}  // namespace harken::cli
