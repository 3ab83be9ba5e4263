#include "output/rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/messages.h"

namespace harken::output {

int indent_for(const std::string& speaker) {
  return speaker.empty() ? 0 : display_columns(speaker) + 2;
}

int columns_of(const Cue& cue) {
  int columns = indent_for(cue.speaker) - 1;
  for (const auto& line : cue.lines) {
    columns += 1 - line.front().space_before;
    for (const CueWord& word : line) columns += word.space_before + display_columns(word.text);
  }
  return columns;
}

void Rules::add(Cue cue, Room room) {
  const SubtitleOptions& options = layout_.options;
  const bool strict = options.min_seconds || options.max_reading_speed;
  const int64_t length =
      strict ? std::min(layout_.required_ms(columns_of(cue)), milliseconds(options.max_seconds))
             : 0;
  const bool overlaps =
      cue.end_ms > room.next_start;  // As they were meant to, with no gap to keep.
  cue.end_ms = std::max(cue.end_ms, std::min(cue.start_ms + length, room.recording_end));
  if (!overlaps) {
    // A cue gives at most half of its time to the gap.
    const int64_t gap =
        std::min(milliseconds(options.min_gap), (room.next_start - cue.start_ms) / 2);
    cue.end_ms = std::min(cue.end_ms, room.next_start - gap);
  }
  if (!strict) return deliver(std::move(cue));

  come_early(cue, std::max(cue.end_ms - length, room.spoken_from - milliseconds(options.max_lead)));
  finish();
  held_needs_ = std::min(cue.end_ms, std::max(room.spoken_until, cue.start_ms + length));
  held_ = std::move(cue);
}

void Rules::come_early(Cue& cue, int64_t wanted_ms) {
  const int64_t gap = milliseconds(layout_.options.min_gap);
  const int64_t busy_until = held_ ? std::max(shown_until_, held_needs_) + gap : 0;
  const int64_t start = std::max(wanted_ms, busy_until);
  if (start >= cue.start_ms) return;
  cue.start_ms = start;
  if (held_) held_->end_ms = std::min(held_->end_ms, start - gap);
}

void Rules::finish() {
  if (!held_) return;
  shown_until_ = std::max(shown_until_, held_->end_ms);
  deliver(std::move(*held_));
  held_.reset();
}

void Rules::deliver(Cue cue) {
  const SubtitleOptions& options = layout_.options;
  const int64_t offset = milliseconds(options.offset);
  if (offset < 0 && cue.end_ms + offset <= 0) {
    ++left_out_;
    return;
  }
  const auto move = [offset](auto& timed) {
    timed.start_ms = std::max<int64_t>(timed.start_ms + offset, 0);
    timed.end_ms = std::max<int64_t>(timed.end_ms + offset, 0);
  };
  move(cue);
  for (auto& line : cue.lines) std::ranges::for_each(line, move);
  if ((options.min_seconds || options.max_reading_speed) &&
      cue.end_ms - cue.start_ms < layout_.required_ms(columns_of(cue)) && too_brief_.cues++ == 0) {
    too_brief_.first_ms = cue.start_ms;
  }
  on_cue_(std::move(cue));
}

std::vector<std::string> Rules::warnings() const {
  const auto cues_are = [](size_t count) {
    return fmt::format("{} {}", count, count == 1 ? "cue is" : "cues are");
  };
  std::vector<std::string> warnings;
  if (too_brief_.cues > 0) {
    warnings.push_back(
        fmt::format("{} too brief for the reading speed or least duration, the first at {}; "
                    "shorten the text, or "
                    "allow more --max-lead",
                    cues_are(too_brief_.cues),
                    base::time_text(static_cast<double>(too_brief_.first_ms) / 1000)));
  }
  if (left_out_ > 0) {
    warnings.push_back(cues_are(left_out_) + " before zero with this offset, and left out");
  }
  return warnings;
}

}  // namespace harken::output
