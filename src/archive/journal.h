// The hidden file in each output folder that says which files there are ours, and what they were
// made from. It holds one JSON object a line, is only ever appended to, and the last word wins.
// A line of version 1 has no digests; it gets a successor when its recording is next met.
//
// All who write in the folder share it. So the record of a private output is in an annex that is as
// private, and the journal's own line says only where.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "archive/landmarks.h"
#include "archive/recipes.h"

namespace harken::archive {

struct Record {
  std::string file;  // Its name in the folder.
  std::string
      source;  // The recording, relative to the folder. Empty if it was never transcribed to here.
  Identity recording;
  Recipe recipe;
  uint64_t checksum = 0;    // The fingerprint of what we wrote.
  bool incomplete = false;  // It lacks part of the recording, which is then not done.
  std::string doubt;        // Why a person should look at it.
  // What `harken format` made it from, relative to the folder. It may then hold corrections.
  std::string transcript;
  Landmarks landmarks;
  Part part;
  uint64_t edition = 0;  // Random for each transcription, and handed on by `harken format`.
  // Fingerprints of the corrected states of `transcript` that it has been made from, in order.
  std::vector<uint64_t> corrections;
};

// Processes may share a journal; threads need a lock of their own.
class Journal {
 public:
  // Keeps other processes from adding to the journal, which is up to date while it lasts.
  class Hold {
   public:
    // What is added is for `readers` at most.
    Hold(Journal& journal, const base::Readers& readers);
    void add(const Record& record, const base::Readers& readers = {});

   private:
    Journal& journal_;
    base::Readers readers_;
    base::File file_;
  };

  // `cancel` ends the wait for a Hold.
  explicit Journal(fs::path folder, const std::atomic<bool>* cancel = nullptr)
      : folder_(std::move(folder)), cancel_(cancel) {
    refresh();
  }
  Journal(const Journal&) = delete;

  // Takes in what was appended since the last call.
  void refresh();

  // Null unless the file is there. Names match in any letter case, as on Windows and macOS.
  [[nodiscard]] const Record* find(const std::string& file) const;
  // Of the files that are there, the latest first.
  [[nodiscard]] std::vector<const Record*> made_from(const std::string& source) const;
  // How a record spells `location`, which is a real path.
  [[nodiscard]] std::string key_of(const fs::path& location) const;

 private:
  [[nodiscard]] fs::path path() const;
  [[nodiscard]] bool is_there(const Record& record) const;

  fs::path folder_;
  const std::atomic<bool>* cancel_;
  uint64_t read_bytes_ = 0;
  // By fingerprints, which take less room than names.
  std::unordered_map<uint64_t, Record> by_file_;
  std::unordered_map<uint64_t, std::vector<const Record*>> by_source_;
};

}  // namespace harken::archive
