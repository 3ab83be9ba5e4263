#pragma once

#include "flags.h"
#include "harken/delivery.h"
#include "paths.h"

namespace harken::cli {

struct OutputSettings : archive::Outputs {
  // Whether a lone input goes to standard output.
  [[nodiscard]] bool prints() const { return !folder && formats.size() == 1; }
};

void add_output_flags(Flags& flags, OutputSettings& settings);

}  // namespace harken::cli
