// One recording, from the engine to its outputs.
#pragma once

#include "destinations.h"
#include "harken/engine.h"

namespace harken::cli {

struct Outcome {
  Placement placement;  // `missing` is what this job wrote.
  bool doubtful = false;
};

struct Job {
  const Engine& engine;
  const Settings& settings;
  const Source& source;
  // The first call says where the work starts, which is past the beginning when it resumes.
  std::function<void(const Progress&)> on_progress;

  [[nodiscard]] Outcome print() const;
  // Text grows in NAME.EXT.harken-part, which stays if the job stops early.
  [[nodiscard]] Outcome write(Destinations& destinations) const;
};

// Removes the resume log that a crash just after a recording's last output leaves behind.
void tidy_finished(const Placement& placement);

}  // namespace harken::cli
