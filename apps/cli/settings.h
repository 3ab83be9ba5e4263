// The options of `harken transcribe`.
#pragma once

#include "harken/options.h"
#include "output_flags.h"

namespace harken::cli {

struct Settings {
  std::vector<std::string> inputs;
  EngineOptions engine;
  TranscribeOptions transcribe;
  OutputSettings output;
};

Settings parse_settings(Arguments arguments);

}  // namespace harken::cli
