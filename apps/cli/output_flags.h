#pragma once

#include "flags.h"
#include "harken/delivery.h"
#include "paths.h"

namespace harken::cli {

// Whether a lone input goes to standard output.
inline bool prints(const archive::Outputs& outputs) {
  return !outputs.folder && outputs.formats.size() == 1;
}

void add_output_flags(Flags& flags, archive::Outputs& settings);

}  // namespace harken::cli
