#pragma once

#include <optional>
#include <vector>

#include "flags.h"
#include "harken/output.h"
#include "paths.h"

namespace harken::cli {

struct OutputSettings {
  std::vector<Format> formats{Format::txt};
  std::optional<fs::path> folder;
  bool overwrite = false;
  OutputOptions options;

  // Whether a lone input goes to standard output.
  [[nodiscard]] bool prints() const { return !folder && formats.size() == 1; }
};

void add_output_flags(Flags& flags, OutputSettings& settings);

}  // namespace harken::cli
