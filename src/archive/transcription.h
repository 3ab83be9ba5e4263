// One recording, from the engine to its outputs.
#pragma once

#include "destinations.h"
#include "harken/engine.h"

namespace harken::cli {

inline constexpr const char* no_speech = "no speech was heard";

struct Outcome {
  bool skipped = false;  // Another process finished it.
  std::vector<fs::path> written;
  std::string doubt;        // The first warning, or `no_speech`.
  bool incomplete = false;  // As in Transcript.
};

struct Job {
  const Engine& engine;
  const Settings& settings;
  const Source& source;
  // The first call says where the work starts, which is past the beginning when it resumes.
  std::function<void(const Progress&)> on_progress;

  [[nodiscard]] Outcome print() const;
  // Text grows in NAME.EXT.harken-part, which stays if the job stops early. A stream cannot be
  // resumed, so its text is then delivered as it stands.
  [[nodiscard]] Outcome write(Destinations& destinations, const Recipes& recipes) const;
};

}  // namespace harken::cli
