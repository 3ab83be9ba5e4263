// The hidden file that lets an interrupted recording go on from where it stopped, and says whose
// the drafts beside it are. Its lock also keeps two processes from writing the same outputs.
//
// After the heading "harken-resume 2 RECORDING RECIPE", each line is a segment as JSON,
// "! WARNING", "= FORMAT CHECKSUM" for what a draft is about to hold, or "@ POSITION LANGUAGE
// TOKEN...", which vouches for the lines before it. The tokens are the context to go on with, and
// "-" is no language. Version 1 had one fingerprint in its heading, and neither checksums nor
// tokens. It is rewritten when it is resumed.
#pragma once

#include <optional>

#include "archive/placement.h"
#include "archive/recipes.h"

namespace harken::archive {

class ResumeLog {
 public:
  // Whether there is one that is not known to be this recording's.
  static bool is_anothers(const Placement& placement, const ResumeKey& key);
  // Whether there is one that only another user can open.
  static bool is_barred(const Placement& placement);
  // Removes one that a crash just after the last delivery left, unless another process has it.
  static void discard_if_spent(const Placement& placement);

  // Waits while another process has it.
  explicit ResumeLog(Placement placement, const std::atomic<bool>* cancel = nullptr);
  ResumeLog(const ResumeLog&) = delete;
  ResumeLog& operator=(const ResumeLog&) = delete;
  ~ResumeLog();  // Removes the file when there is nothing to resume, and no draft.

  // Tells `observer` what an earlier run with the same key finished, and returns how far it got.
  std::optional<Progress> replay(const ResumeKey& key, const Observer& observer);

  // Whether a draft with this checksum can be as an earlier run left it. Ask before `replay`.
  [[nodiscard]] bool knows_draft(Format format, uint64_t checksum,
                                 const OutputOptions& options) const;

  void add(const Segment& segment);
  void add_warning(const std::string& warning);
  void add_draft(Format format, uint64_t checksum);
  void mark(const Progress& progress);
  void finish() { resumable_ = false; }

 private:
  Placement placement_;
  fs::path path_;
  std::optional<base::File> file_;
  bool resumable_ = false;
};

}  // namespace harken::archive
