#pragma once

#include "flags.h"
#include "harken/output.h"

namespace harken::cli {

// Also has the writers' warnings printed.
void add_subtitle_flags(Flags& flags, OutputOptions& options);

}  // namespace harken::cli
