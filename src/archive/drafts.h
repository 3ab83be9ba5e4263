// The outputs of one recording while they are being made.
#pragma once

#include <map>
#include <memory>

#include "archive/resume_log.h"

namespace harken::archive {

// Each file is open only while it is written to, since hundreds of recordings may be under way at
// once.
class Drafts {
 public:
  // Clears away the drafts of an earlier run, which the log can make again. One that somebody has
  // changed is kept as NAME.edited.EXT.
  Drafts(const Placement& placement, ResumeLog& log, const OutputOptions& options,
         const RunObserver& observer);

  void add(const Segment& segment);
  // Returns their checksums.
  std::map<Format, uint64_t> finish(const Transcript& summary);

 private:
  struct Draft {
    std::unique_ptr<Writer> writer;
    uint64_t size = 0;
    uint64_t checksum = base::fingerprint({});
  };

  void write(Format format, const std::string& text, bool last);

  const Placement& placement_;
  ResumeLog& log_;
  std::map<Format, Draft> drafts_;
};

}  // namespace harken::archive
