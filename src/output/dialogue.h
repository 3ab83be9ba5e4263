// Speakers as a film's subtitles show them: with no names, and a dash for each of two who share
// one.
#pragma once

#include <functional>

#include "harken/subtitles.h"

namespace harken::output {

// Joins two speakers' cues of one line each, where the second follows at once. It holds one back.
class Dialogue {
 public:
  Dialogue(const SubtitleOptions& options, std::function<void(const Cue&)> on_cue)
      : options_(options), on_cue_(std::move(on_cue)) {}

  void add(Cue cue);  // In order of their starts.
  void finish();

 private:
  [[nodiscard]] bool is_answer(const Cue& first, const Cue& second) const;

  SubtitleOptions options_;
  std::function<void(const Cue&)> on_cue_;
  std::optional<Cue> held_;
};

}  // namespace harken::output
