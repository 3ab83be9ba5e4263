#include "output/dialogue.h"

#include <utility>

#include "output/rules.h"

namespace harken::output {

// The room that a cue has kept for its speaker's name is enough for the dash.
bool Dialogue::is_answer(const Cue& first, const Cue& second) const {
  const auto is_brief = [](const Cue& cue) {
    return cue.lines.size() == 1 && !cue.speaker.empty() && cue.markup.empty();
  };
  if (!is_brief(first) || !is_brief(second) || first.speaker == second.speaker) return false;
  const size_t words = first.lines[0].size() + second.lines[0].size();
  return options_.max_line_count > 1 && first.right_to_left == second.right_to_left &&
         (options_.max_words == 0 || std::cmp_less_equal(words, options_.max_words)) &&
         second.start_ms - first.end_ms <= milliseconds(options_.min_gap) + flicker_ms &&
         second.end_ms - first.start_ms <= milliseconds(options_.max_seconds);
}

void Dialogue::add(Cue cue) {
  if (!held_ || !is_answer(*held_, cue)) {
    finish();
    held_ = std::move(cue);
    return;
  }
  held_->end_ms = std::max(held_->end_ms, cue.end_ms);
  held_->lines.push_back(std::move(cue.lines[0]));
  for (std::vector<CueWord>& line : held_->lines) {
    line.front().space_before = true;
    line.insert(line.begin(), {"-", false, line.front().start_ms, line.front().start_ms});
  }
  finish();
}

void Dialogue::finish() {
  if (!held_) return;
  held_->speaker.clear();
  on_cue_(*held_);
  held_.reset();
}

}  // namespace harken::output
