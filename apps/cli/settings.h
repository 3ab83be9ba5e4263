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

  // `transcribe`, with word times when one of `formats` is better for them.
  [[nodiscard]] TranscribeOptions options_for(std::span<const Format> formats) const;
  // See options::recipe.
  [[nodiscard]] std::string recipe(const TranscribeOptions& options) const;
  [[nodiscard]] std::string recipe(Format format) const;
};

Settings parse_settings(Arguments arguments);

}  // namespace harken::cli
