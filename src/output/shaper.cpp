#include "output/shaper.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "harken/error.h"
#include "harken/option_table.h"
#include "output/direction.h"
#include "output/markup.h"

namespace harken::output {
namespace {

constexpr int64_t long_pause_ms = 1500;  // No cue spans one.
constexpr int64_t shortest_piece_ms = 10;
constexpr double longest_seconds = 1e9;  // No transcript holds a later time.
constexpr size_t undecided_cues = 2;     // Later text may still move their breaks.
// Cues wait while a segment that overlaps theirs is still to come. This holds a week of speech.
constexpr size_t max_waiting_bytes = 220'000'000;
constexpr size_t ordinary_waiting_bytes = 1'000'000;

size_t bytes_of(const Cue& cue) {
  constexpr size_t overhead = 64;  // Of a node or a line, with its allocation.
  size_t bytes =
      sizeof(Cue) + overhead + cue.speaker.size() + cue.markup.size() + cue.placement.size();
  for (const auto& line : cue.lines) {
    bytes += overhead;
    for (const CueWord& word : line) bytes += sizeof(CueWord) + word.text.size();
  }
  return bytes;
}

int64_t length_ms(const Segment& segment) {
  return milliseconds(segment.end) - milliseconds(segment.start);
}

bool is_typed(const Segment& segment) { return segment.words.empty() && segment.tokens.empty(); }

// More text than anyone could say in the time, which would push all later cues aside.
bool is_overfull(const Segment& segment) {
  return std::ssize(segment.text) > length_ms(segment) + 1000;
}

int64_t limit_for(double duration) {
  return duration > 0 ? static_cast<int64_t>(duration * 1000 + 1e-6) : never;
}

SubtitleOptions checked(SubtitleOptions options) {
  if (options.max_line_width < 1 || options.max_line_count < 1 || options.max_words < 0 ||
      !(options.max_seconds > 0)) {
    throw Error(ErrorCode::invalid_argument, "subtitle limits must be above zero");
  }
  options.max_seconds = std::min(options.max_seconds, longest_seconds);
  harken::options::check(OutputOptions{options});
  return options;
}

// A line of a script has words but no tokens. One that opens in lower case may only be wrapped.
bool opens_written_line(const Segment& segment, const Piece& first) {
  return segment.tokens.empty() && !segment.words.empty() && !starts_in_lower_case(first.text);
}

}  // namespace

Shaper::Shaper(const SubtitleOptions& options, std::function<void(Cue)> on_cue)
    : options_(checked(options)), rules_(options_, std::move(on_cue)), layout_{options_} {}

void Shaper::add(const Segment& segment) {
  add(segment, was_moved(segment), milliseconds(segment.start));
}

void Shaper::add_all(const Transcript& transcript) {
  const std::vector<Segment>& segments = transcript.segments;
  for (size_t index = 0; index < segments.size(); ++index) {
    const Segment& segment = segments[index];
    const int64_t next =
        index + 1 < segments.size() ? milliseconds(segments[index + 1].start) : never;
    add(segment, is_typed(segment) || was_moved(segment),
        std::min(next, limit_for(transcript.duration)));
  }
}

void Shaper::add(const Segment& segment, bool fixed, int64_t next_start_ms) {
  all_typed_ &= is_typed(segment);
  latest_end_ = std::max(latest_end_, segment.end);
  if (segment.unspoken && length_ms(segment) <= 0) return;
  fixed = (fixed || is_overfull(segment)) && length_ms(segment) > 0;
  PieceCutter cutter(segment, options_.max_line_width, seams_);
  std::vector<Piece> batch = cutter.next_batch();
  if (batch.empty()) return;
  begin_segment(segment, fixed);
  if (fixed) lead_ms_ = std::max<int64_t>(batch.front().start_ms - milliseconds(segment.start), 0);
  if (cutter.finished() && stays_whole(segment, batch.size(), fixed)) {
    add_whole(segment, batch, fixed);
    return release_before(milliseconds(segment.start));
  }

  if (!pieces_.empty() && opens_written_line(segment, batch.front()))
    pieces_.back().joint = Joint::sentence;

  int64_t shortest_ms = shortest_piece_ms;
  if (fixed) {
    shortest_ms = std::min(shortest_ms, length_ms(segment) / std::ssize(segment.text));
    batch.front().start_ms = milliseconds(segment.start);
  }
  for (; !batch.empty(); batch = cutter.next_batch()) {
    if (fixed && cutter.finished()) batch.back().end_ms = fixed_end_ms_;
    // A caption such as "[Music]" is not speech, and the default limit for speech leaves it whole.
    const auto lingers = [this](const Piece& piece) {
      return piece.end_ms - piece.start_ms > milliseconds(options_.max_seconds);
    };
    if (fixed && options_.max_seconds == SubtitleOptions{}.max_seconds &&
        std::ranges::any_of(batch, lingers)) {
      layout_.options.max_seconds = segment.end;
    }
    for (Piece& piece : batch) {
      add_piece(std::move(piece), shortest_ms);
      if (waiting_bytes_ > ordinary_waiting_bytes) release_before(next_start_ms);
    }
  }
  make_cues(fixed ? 0 : undecided_cues);
  release_before(milliseconds(segment.start));
}

bool Shaper::stays_whole(const Segment& segment, size_t pieces, bool fixed) const {
  if (!has_current_markup(segment)) return false;
  const SubtitleOptions usual;
  const auto limits = [](const SubtitleOptions& of) {
    return std::tie(of.max_line_width, of.max_line_count, of.max_words, of.max_seconds);
  };
  if (!options_.reshape && limits(options_) == limits(usual)) return true;
  const std::vector<std::string> lines = plain_lines(segment.markup);
  int indent = shows_speaker(segment.markup, segment.speaker) ? 0 : layout_.indent;
  for (const std::string& line : lines) {
    if (std::exchange(indent, 0) + display_columns(line) > options_.max_line_width) return false;
  }
  const bool caption = fixed && pieces == 1 && options_.max_seconds == usual.max_seconds;
  return std::ssize(lines) <= options_.max_line_count &&
         (options_.max_words == 0 || std::cmp_less_equal(pieces, options_.max_words)) &&
         (caption || length_ms(segment) <= milliseconds(options_.max_seconds));
}

void Shaper::add_whole(const Segment& segment, std::span<Piece> pieces, bool fixed) {
  make_cues(0);
  for (Piece& piece : pieces) piece.right_to_left = right_to_left_;
  Cue cue = make_cue(pieces);
  cue.start_ms = milliseconds(segment.start);
  cue.end_ms = std::max(milliseconds(segment.end), cue.start_ms + 1);
  cue.markup = segment.markup;
  cue.placement = segment.placement;
  voice_->second.spoken_until = cue.end_ms;
  const int64_t longest_ms = fixed ? 0 : milliseconds(options_.max_seconds);
  const int64_t latest_end_ms = std::max(cue.end_ms, cue.start_ms + longest_ms);
  wait(std::move(cue), latest_end_ms);
}

void Shaper::begin_segment(const Segment& segment, bool fixed) {
  const auto voice = voices_.try_emplace(one_line(segment.speaker)).first;
  const int64_t start_ms = milliseconds(segment.start);
  auto& [spoken_until, segment_end] = voice->second;
  const bool own_clock = fixed || fixed_end_ms_ != never || start_ms < segment_end - flicker_ms;
  if (own_clock || voice != voice_) {
    make_cues(0);
    layout_ = {options_, indent_for(voice->first)};
  }
  if (own_clock) spoken_until = start_ms;
  segment_end = milliseconds(segment.end);
  fixed_end_ms_ = fixed ? segment_end : never;
  voice_ = voice;
  // A segment with no letters reads like the one before it.
  if (const int lead = right_to_left_lead(segment.text); lead != 0) right_to_left_ = lead > 0;
}

void Shaper::add_piece(Piece piece, int64_t shortest_ms) {
  int64_t& until = voice_->second.spoken_until;
  piece.start_ms = std::min(std::max(piece.start_ms, until), fixed_end_ms_ - 1);
  piece.end_ms = std::max(piece.end_ms, piece.start_ms + shortest_ms);
  piece.right_to_left = right_to_left_;
  if (piece.start_ms - until >= long_pause_ms) make_cues(0);
  until = piece.end_ms;
  pieces_.push_back(std::move(piece));
  if (pieces_.size() > 2 * undecided_cues * max_pieces_per_cue) make_cues(undecided_cues);
}

void Shaper::make_cues(size_t held_back) {
  const std::vector<size_t> ends = layout_.cue_ends(pieces_);
  size_t first = 0;
  for (size_t index = 0; index + held_back < ends.size(); first = ends[index++]) {
    Cue cue = make_cue(std::span(pieces_).subspan(first, ends[index] - first));
    const int64_t latest_end_ms =
        std::min(cue.start_ms + milliseconds(layout_.options.max_seconds), fixed_end_ms_);
    wait(std::move(cue), latest_end_ms);
  }
  pieces_.erase(pieces_.begin(), pieces_.begin() + static_cast<ptrdiff_t>(first));
}

void Shaper::wait(Cue cue, int64_t latest_end_ms) {
  const int64_t start_ms = cue.start_ms;
  const size_t bytes = bytes_of(cue);
  waiting_bytes_ += bytes;
  if (waiting_bytes_ > max_waiting_bytes) {
    throw Error(ErrorCode::too_large,
                fmt::format("the cues that overlap at {} s are past the limit of {} bytes; check "
                            "the segments' times",
                            start_ms / 1000, max_waiting_bytes));
  }
  waiting_.emplace(start_ms,
                   Waiting{std::move(cue), latest_end_ms, bytes, std::exchange(lead_ms_, 0)});
}

Cue Shaper::make_cue(std::span<const Piece> run) const {
  Cue cue{run.front().start_ms, std::max(run.back().end_ms, run.front().start_ms + 1),
          voice_->first};
  auto first = run.begin();
  for (const size_t end : layout_.line_ends(run)) {
    const auto last = run.begin() + static_cast<ptrdiff_t>(end);
    cue.lines.emplace_back(first, last);
    first = last;
  }
  cue.right_to_left = 2 * std::ranges::count_if(run, &Piece::right_to_left) >= std::ssize(run);
  return cue;
}

void Shaper::release_before(int64_t next_start_ms) {
  // No cue still to come starts before this.
  const int64_t horizon = std::min(next_start_ms, pieces_.empty() ? never : pieces_[0].start_ms);
  while (waiting_.size() > 1 && std::next(waiting_.begin())->first < horizon)
    release_first(never, never);
}

// Keeps the cue on screen for long enough to be read.
void Shaper::release_first(int64_t limit, int64_t recording_end) {
  auto [cue, latest_end_ms, bytes, lead_ms] = std::move(waiting_.begin()->second);
  waiting_.erase(waiting_.begin());
  waiting_bytes_ -= bytes;
  const int64_t next = waiting_.empty() ? never : waiting_.begin()->second.cue.start_ms;
  const int64_t spoken_ms = std::min({cue.end_ms, limit, latest_end_ms});
  const int64_t gap_ms = milliseconds(options_.min_gap);
  int64_t wanted = std::max(cue.end_ms, cue.start_ms + layout_.reading_ms(columns_of(cue)));
  if (wanted > next - gap_ms - flicker_ms) wanted = next;
  cue.end_ms = std::min({std::max(cue.end_ms, wanted), limit, latest_end_ms});
  last_start_ms_ = cue.start_ms;
  const Rules::Room room{cue.start_ms + lead_ms, spoken_ms, next, recording_end};
  rules_.add(std::move(cue), room);
}

// Words with no length of their own can push the last cues past the end of the recording.
void Shaper::fit_within(int64_t limit) {
  const int64_t earliest = std::min(last_start_ms_, limit);
  for (auto last = waiting_.rbegin(); last != waiting_.rend() && last->first >= limit; ++last) {
    Cue& cue = last->second.cue;
    cue.end_ms = limit;
    cue.start_ms = limit = std::max(earliest, limit - shortest_piece_ms);
    const auto before = std::next(last);
    if (before == waiting_.rend()) break;
    before->second.cue.end_ms = std::min(before->second.cue.end_ms, limit);
  }
}

void Shaper::finish(double duration) {
  const int64_t limit = limit_for(duration);
  make_cues(0);
  fit_within(limit);
  // Subtitles that were read or typed last until their last cue, wherever the recording ends.
  const bool open_ended = all_typed_ && duration <= latest_end_;
  while (!waiting_.empty()) release_first(limit, open_ended ? never : limit);
  rules_.finish();
}

}  // namespace harken::output
