// The hidden file that lets an interrupted recording go on from where it stopped. Its lock also
// keeps two processes from writing the same outputs. After a heading with a version and a recipe,
// each line is a segment as JSON, "! WARNING", or "@ POSITION LANGUAGE", which vouches for the
// lines before it.
#pragma once

#include <optional>

#include "destinations.h"
#include "harken/engine.h"

namespace harken::cli {

class ResumeLog {
 public:
  static bool exists(const Placement& placement);
  // Removes it, unless another process has it.
  static void discard(const Placement& placement);

  // Waits while another process has it.
  explicit ResumeLog(const Placement& placement);
  ResumeLog(const ResumeLog&) = delete;
  ResumeLog& operator=(const ResumeLog&) = delete;
  ~ResumeLog();  // Removes the file when there is nothing to resume.

  // Tells `observer` what an earlier run with the same recipe finished, and returns how far it got.
  // Without a recipe it starts afresh.
  std::optional<Progress> replay(std::optional<uint64_t> recipe, const Observer& observer);

  void add(const Segment& segment);
  void add_warning(const std::string& warning);
  void mark(const Progress& progress);
  void finish() { resumable_ = false; }

 private:
  fs::path path_;
  std::optional<File> file_;
  bool resumable_ = false;
};

}  // namespace harken::cli
