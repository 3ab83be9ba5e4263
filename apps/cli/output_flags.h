#pragma once

#include "base/console.h"
#include "flags.h"
#include "harken/delivery.h"
#include "paths.h"

namespace harken::cli {

// Whether a lone input goes to standard output. After "-o -" the file's name is "-".
inline bool prints(const archive::Outputs& outputs) {
  return !outputs.folder && outputs.formats.size() == 1 &&
         !(outputs.formats.front() == Format::docx && base::output_is_terminal());
}

void add_output_flags(Flags& flags, archive::Outputs& settings);
// Throws a usage error if -o names a file or standard output, and there is more than one input.
void check_destination(const archive::Outputs& outputs, size_t inputs);

// Says where an output went. Returns false if -o named a file and the output is not in it, so that
// a script does not go on with what that file holds.
bool announce_output(const archive::Outputs& outputs, const fs::path& wanted,
                     const fs::path& written, const std::vector<fs::path>& inputs);

// Says why a file that the user named was not replaced, and what to do.
void report_kept(const fs::path& file, bool overwrite, const std::vector<fs::path>& inputs);

}  // namespace harken::cli
