#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/job.h"

namespace harken::pipeline {

struct Stretch {
  FrameRange frames;
  runtime::LanguageGuess language;
};

// Takes a closer look at the language of a window whose first hearing leaves doubt: part by part
// where it may hold two, or once more where it is a short clip that gave poor text.
class Survey {
 public:
  explicit Survey(Job& job) : job_(job) {}

  // Gives nothing while it is under way, and must then be asked about the same window again. Gives
  // no stretches if the first hearing stands.
  std::optional<std::vector<Stretch>> examine(const Window& window, const runtime::Heard& heard);
  [[nodiscard]] bool running() const { return !tickets_.empty(); }

 private:
  [[nodiscard]] bool may_hold_two(const Window& window, const runtime::Heard& heard);
  [[nodiscard]] bool is_short_and_unclear(const Window& window, const runtime::Heard& heard) const;
  void start(const Window& window, const runtime::Heard& heard);
  void detect(const Window& window);
  std::vector<Stretch> end(const Window& window, const runtime::Heard& heard);

  Job& job_;
  std::vector<FrameRange> parts_;
  std::vector<runtime::Ticket> tickets_;
  std::map<std::string, int> false_alarms_;  // In a row, by the language that was looked for.
};

}  // namespace harken::pipeline
