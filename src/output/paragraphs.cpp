#include "output/paragraphs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace harken::output {
namespace {

constexpr int widest_word = 1000;

// A paragraph ends where all three of any row hold.
struct Ending {
  Joint joint;  // Or a better one.
  int64_t pause_ms;
  int columns;
};

constexpr auto endings = std::to_array<Ending>({{Joint::within_word, 5000, 0},
                                                {Joint::sentence, 2000, 0},
                                                {Joint::segment, 2000, 200},
                                                {Joint::sentence, 1000, 200},
                                                {Joint::sentence, 500, 350},
                                                {Joint::sentence, 0, 550},
                                                {Joint::segment, 500, 800},
                                                {Joint::segment, 0, 1100},
                                                {Joint::word, 0, 1500},
                                                {Joint::within_word, 0, 3000}});

std::string clock_time(int64_t ms) {
  const int64_t seconds = std::max<int64_t>(ms, 0) / 1000;
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

bool Paragrapher::ends_before(const Piece& next, bool starts_segment) const {
  Joint joint = starts_segment ? std::min(joint_, Joint::segment) : joint_;
  // The stop of an abbreviation, as in "the U.S. economy".
  const bool goes_on = starts_in_lower_case(next.text);
  if (joint == Joint::sentence && goes_on && !starts_segment) joint = Joint::word;
  const int64_t pause_ms = std::max<int64_t>(next.start_ms - spoken_until_, 0);
  return std::ranges::any_of(endings, [&](const Ending& ending) {
    return joint <= ending.joint && pause_ms >= ending.pause_ms && columns_ >= ending.columns;
  });
}

std::vector<Paragraph> Paragrapher::add(const Segment& segment) {
  std::vector<Paragraph> ended;
  const std::string speaker = one_line(segment.speaker);
  PieceCutter cutter(segment, widest_word, seams_);
  bool first = true;
  for (std::vector<Piece> batch; !(batch = cutter.next_batch()).empty();) {
    for (const Piece& piece : batch) {
      const bool new_speaker = first && speaker != speaker_;
      const bool new_language = first && segment.language != open_.language;
      if (open_.text.empty() || new_speaker || new_language || ends_before(piece, first)) {
        if (!open_.text.empty()) ended.push_back(std::move(open_));
        open_ = {clock_time(piece.start_ms + offset_ms_), new_speaker ? speaker : "",
                 segment.language};
        columns_ = 0;
      }
      if (new_speaker) speaker_ = speaker;
      open_.text.append(piece.space_before && !open_.text.empty(), ' ').append(piece.text);
      columns_ += piece.space_before + std::max(piece.columns, 1);
      joint_ = piece.joint;
      spoken_until_ = piece.end_ms;
      first = false;
    }
  }
  return ended;
}

std::vector<Paragraph> Paragrapher::finish() {
  if (open_.text.empty()) return {};
  return {std::exchange(open_, {})};
}

}  // namespace harken::output
