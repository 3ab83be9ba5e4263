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
  // These spell out all but the model that decides the words, and one file's bytes. Journals hold
  // their fingerprints, so a change of spelling makes every user's finished work look stale.
  [[nodiscard]] std::string recipe(const TranscribeOptions& options) const;
  [[nodiscard]] std::string recipe(Format format) const;
};

// Language, task, prompt and hotwords.
void add_speech_flags(Flags& flags, TranscribeOptions& options);

Settings parse_settings(Arguments arguments);

}  // namespace harken::cli
