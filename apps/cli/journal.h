// The hidden file in each output folder that says which files there are ours, and what they were
// made from. It holds one JSON object a line, is only ever appended to, and the last word wins.
#pragma once

#include <string>
#include <unordered_map>

#include "paths.h"

namespace harken::cli {

struct Record {
  std::string file;    // Its name in the folder.
  std::string source;  // The recording, relative to the folder.
  std::string stamp;   // Of the recording.
  uint64_t recipe = 0;
  uint64_t checksum = 0;  // The fingerprint of what we wrote.
};

// Processes may share a journal; threads need a lock of their own.
class Journal {
 public:
  explicit Journal(fs::path folder) : folder_(std::move(folder)) { refresh(); }
  Journal(const Journal&) = delete;

  // Takes in what was appended since the last call.
  void refresh();
  void add(const Record& record);

  // Names match in any letter case, as they do on Windows and macOS.
  [[nodiscard]] const Record* find(const std::string& file) const;
  [[nodiscard]] const Record* latest_from(const std::string& source) const;
  // Whether the file still holds exactly what we wrote.
  [[nodiscard]] bool unedited(const Record& record) const;

 private:
  fs::path folder_;
  uint64_t read_bytes_ = 0;
  // By fingerprints, which take less room than names.
  std::unordered_map<uint64_t, Record> by_file_;
  std::unordered_map<uint64_t, const Record*> by_source_;
};

uint64_t file_fingerprint(const fs::path& path);

}  // namespace harken::cli
