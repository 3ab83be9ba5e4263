// Small things about files that all of this folder needs.
#pragma once

#include "base/files.h"
#include "base/text.h"
#include "harken/archive.h"

namespace harken::archive {

namespace fs = std::filesystem;

inline void append(base::File& file, std::string_view text) {
  file.write_at(file.size(), std::as_bytes(std::span(text)));
}

inline void stop_if(const std::atomic<bool>* cancel) {
  if (cancel != nullptr && *cancel) throw Error(ErrorCode::cancelled, "interrupted");
}

// The size and time of a regular file, which change when it is saved. Empty for anything else.
std::string file_stamp(const fs::path& path);

// Who may read what is made from `source` and put in `folder`: those who can read the source and
// get to it. A folder that is above both guards both alike, and so does not count.
base::Readers readers_from(const fs::path& source, const fs::path& folder);
base::Readers readers_from_standard_input(const fs::path& folder);

// Removes a file or folder of ours, unless it has been moved away by then.
void discard(const fs::path& path);

// Discards its path when it goes out of scope.
struct Scratch {
  explicit Scratch(fs::path its_path) : path(std::move(its_path)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { discard(path); }

  fs::path path;
};

inline fs::path or_here(const fs::path& folder) { return folder.empty() ? "." : folder; }

}  // namespace harken::archive
