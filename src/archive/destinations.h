// Decides what each recording's outputs are called, and which of them are still to be made.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "archive/journal.h"
#include "archive/placement.h"

namespace harken::archive {

// The outputs of x.mp3 are x.EXT; where those are another recording's or the user's own, x.mp3.EXT,
// then x.mp3.2.EXT and so on. One that the user names x.srt goes on as x.2.srt. Safe from any
// thread.
class Destinations {
 public:
  Destinations(const Request& request, const Recipes& recipes, const std::atomic<bool>* cancel);
  ~Destinations();

  // Reserves the name within this process. Asking again takes in the work of other processes.
  Placement place(const Recording& recording);
  // Moves the placement's drafts, whose checksums are given, to names that are open now, and
  // returns those. `verdict` has what the journal is to say of the text.
  std::vector<fs::path> deliver(const Recording& recording, const Placement& placement,
                                const std::map<Format, uint64_t>& checksums, const Record& verdict);

 private:
  class Folder;
  Folder& folder_for(const Source& source);

  const Request& request_;
  const Recipes& recipes_;
  const std::atomic<bool>* cancel_;
  std::mutex mutex_;
  std::map<fs::path, std::unique_ptr<Folder>> folders_;  // By real path.
  std::map<fs::path, Folder*> spellings_;
};

}  // namespace harken::archive
