// Decides what each recording's outputs are called, and which of them are still to be made.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "settings.h"
#include "sources.h"

namespace harken::cli {

struct Placement {
  fs::path folder;
  std::string stem;
  std::vector<Format> missing;  // None when the recording is finished.
  std::string displaced_from;   // The usual name, when it was taken.

  [[nodiscard]] std::string name(Format format) const;
  [[nodiscard]] fs::path path(Format format) const { return folder / text_path(name(format)); }
};

// The outputs of x.mp3 are x.EXT; where those are another recording's or the user's own, x.mp3.EXT,
// then x.mp3.2.EXT and so on. Safe from any thread.
class Destinations {
 public:
  explicit Destinations(const Settings& settings);
  ~Destinations();

  // Reserves the name within this process. Asking again takes in the work of other processes.
  Placement place(const Source& source);
  // Moves `finished` into place and records it.
  void deliver(const Source& source, const Placement& placement, Format format,
               const fs::path& finished, uint64_t checksum);

 private:
  class Folder;
  Folder& folder_for(const Source& source);

  const Settings& settings_;
  std::mutex mutex_;
  std::map<fs::path, std::unique_ptr<Folder>> folders_;  // By real path.
  std::map<fs::path, Folder*> spellings_;
};

}  // namespace harken::cli
