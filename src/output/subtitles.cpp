#include "harken/subtitles.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>

#include "harken/error.h"
#include "output/layout.h"
#include "output/text.h"

namespace harken {
namespace {

using output::milliseconds;
using output::Piece;

constexpr int64_t never = std::numeric_limits<int64_t>::max();
constexpr int64_t long_pause_ms = 1500;  // No cue spans one.
constexpr int64_t flicker_ms = 200;      // Shorter gaps between cues are closed.
constexpr int64_t shortest_piece_ms = 10;
constexpr size_t undecided_cues = 2;  // Later text may still move their breaks.

int columns_of(const Cue& cue) {
  int columns = -1;
  for (const auto& line : cue.lines) {
    columns += 1 - line.front().space_before;
    for (const CueWord& word : line) columns += word.space_before + display_columns(word.text);
  }
  return columns;
}

int indent_for(const std::string& speaker) {
  return speaker.empty() ? 0 : display_columns(speaker) + 2;
}

}  // namespace

struct SubtitleShaper::State {
  output::Layout layout;
  std::string speaker;
  std::vector<Piece> pieces;  // Of `speaker`, not yet in cues.
  std::map<std::string, int64_t> spoken_until;
  std::deque<Cue> waiting;  // By start. Each ends with its last word until its successor is known.

  void add(Piece piece) {
    int64_t& until = spoken_until[speaker];
    piece.start_ms = std::max(piece.start_ms, until);
    piece.end_ms = std::max(piece.end_ms, piece.start_ms + shortest_piece_ms);
    if (piece.start_ms - until >= long_pause_ms) make_cues(0);
    until = piece.end_ms;
    pieces.push_back(std::move(piece));
    if (pieces.size() > 2 * undecided_cues * output::max_pieces_per_cue) make_cues(undecided_cues);
  }

  void make_cues(size_t held_back) {
    const std::vector<size_t> ends = layout.cue_ends(pieces);
    size_t first = 0;
    for (size_t index = 0; index + held_back < ends.size(); first = ends[index++]) {
      Cue cue = make_cue(std::span(pieces).subspan(first, ends[index] - first));
      const auto place = std::ranges::upper_bound(waiting, cue.start_ms, {}, &Cue::start_ms);
      waiting.insert(place, std::move(cue));
    }
    pieces.erase(pieces.begin(), pieces.begin() + static_cast<ptrdiff_t>(first));
  }

  [[nodiscard]] Cue make_cue(std::span<const Piece> run) const {
    Cue cue{run.front().start_ms, run.back().end_ms, speaker};
    auto first = run.begin();
    for (const size_t end : layout.line_ends(run)) {
      const auto last = run.begin() + static_cast<ptrdiff_t>(end);
      cue.lines.emplace_back(first, last);
      first = last;
    }
    return cue;
  }

  // Takes the first waiting cue, and keeps it on screen for long enough to be read.
  Cue release(int64_t limit) {
    Cue cue = std::move(waiting.front());
    waiting.pop_front();
    const int64_t next = waiting.empty() ? never : waiting.front().start_ms;
    const int columns = columns_of(cue) + indent_for(cue.speaker);
    int64_t wanted = std::max(cue.end_ms, cue.start_ms + layout.reading_ms(columns));
    if (wanted > next - flicker_ms) wanted = next;
    cue.end_ms = std::min({std::max(cue.end_ms, wanted), limit,
                           cue.start_ms + milliseconds(layout.options.max_seconds)});
    return cue;
  }

  // Words with no length of their own can push the last cues past the end of the recording.
  void fit_within(int64_t limit) {
    for (auto cue = waiting.rbegin(); cue != waiting.rend() && cue->start_ms >= limit; ++cue) {
      cue->end_ms = limit;
      cue->start_ms = limit = std::max<int64_t>(0, limit - shortest_piece_ms);
      const auto before = std::next(cue);
      if (before != waiting.rend()) before->end_ms = std::min(before->end_ms, limit);
    }
  }
};

SubtitleShaper::SubtitleShaper(const SubtitleOptions& options) : state_(std::make_unique<State>()) {
  if (options.max_line_width < 1 || options.max_line_count < 1 || options.max_words < 0 ||
      !(options.max_seconds > 0) || !(options.min_seconds >= 0) ||
      !(options.max_columns_per_second > 0)) {
    throw Error(ErrorCode::invalid_argument, "subtitle limits must be above zero");
  }
  state_->layout.options = options;
}

SubtitleShaper::SubtitleShaper(SubtitleShaper&&) noexcept = default;
SubtitleShaper& SubtitleShaper::operator=(SubtitleShaper&&) noexcept = default;
SubtitleShaper::~SubtitleShaper() = default;

std::vector<Cue> SubtitleShaper::add(const Segment& segment) {
  State& state = *state_;
  if (std::string speaker = output::one_line(segment.speaker); speaker != state.speaker) {
    state.make_cues(0);
    state.layout.indent = indent_for(speaker);
    state.speaker = std::move(speaker);
  }
  for (Piece& piece : output::cut_into_pieces(segment, state.layout.options.max_line_width)) {
    state.add(std::move(piece));
  }
  state.make_cues(undecided_cues);

  // No cue still to come starts before this.
  const int64_t horizon = std::min(milliseconds(segment.start),
                                   state.pieces.empty() ? never : state.pieces.front().start_ms);
  std::vector<Cue> cues;
  while (state.waiting.size() > 1 && state.waiting[1].start_ms < horizon) {
    cues.push_back(state.release(never));
  }
  return cues;
}

std::vector<Cue> SubtitleShaper::finish(double duration) {
  const int64_t limit = duration > 0 ? static_cast<int64_t>(duration * 1000 + 1e-6) : never;
  state_->make_cues(0);
  state_->fit_within(limit);
  std::vector<Cue> cues;
  while (!state_->waiting.empty()) cues.push_back(state_->release(limit));
  return cues;
}

}  // namespace harken
