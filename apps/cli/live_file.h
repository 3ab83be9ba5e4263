// A file of `harken live --file`, which grows under its real name.
#pragma once

#include <memory>

#include "delivery.h"
#include "harken/output.h"

namespace harken::cli {

// If someone saves over it or moves it meanwhile, theirs is left alone, and the whole text goes on
// under the next name that is free. A file that it is to replace stays until there is text.
class LiveFile {
 public:
  LiveFile(NamedOutput output, Format format, const base::Readers& readers);

  void add(const Segment& segment);
  void finish(const Transcript& summary) { write(writer_->finish(summary)); }

 private:
  void start();
  void write(const std::string& more);

  NamedOutput output_;
  base::Readers readers_;
  std::unique_ptr<Writer> writer_;
  fs::path path_;  // Empty until it has started.
  std::string text_;
  bool has_words_ = false;
};

}  // namespace harken::cli
