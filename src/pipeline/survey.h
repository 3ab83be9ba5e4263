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
  // The state of one window's survey.
  struct Look {
    enum class Stage : uint8_t { not_begun, probes, parts, again, needless };
    Stage stage = Stage::not_begun;
    std::vector<FrameRange> parts;
    std::vector<runtime::Ticket> tickets;
  };

  explicit Survey(Job& job) : job_(job) {}

  // Works ahead on a window whose turn is yet to come, which does not change its outcome.
  void anticipate(Look& look, const Window& window, const runtime::Heard& heard);
  // For the windows in their order. Gives nothing while it is under way, and must then be asked
  // about the same window again. Gives no stretches if the first hearing stands.
  std::optional<std::vector<Stretch>> examine(Look& look, const Window& window,
                                              const runtime::Heard& heard);

 private:
  [[nodiscard]] bool may_hold_two(const Window& window, const runtime::Heard& heard) const;
  [[nodiscard]] bool is_short_and_unclear(const Window& window, const runtime::Heard& heard) const;
  [[nodiscard]] bool is_accent(const runtime::Heard& heard, int more_false_alarms);
  void begin(Look& look, const Window& window, const runtime::Heard& heard);
  void detect(Look& look, Look::Stage stage, const Window& window, std::vector<FrameRange> parts);
  void follow_probes(Look& look, const Window& window, const runtime::Heard& heard);

  Job& job_;
  // By the language that is looked for: false alarms in a row, and surveys that are under way.
  std::map<std::string, int> false_alarms_, begun_;
};

}  // namespace harken::pipeline
