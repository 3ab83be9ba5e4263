// The recording's clock. It never drops a decoded sample, and follows timestamps only this far:
//
// - A jump forwards of over 0.1 s becomes silence, which is kept as a count, and is reported.
// - A jump backwards is ignored.
// - Two jumps that cancel within 30 s came from one bad timestamp, and both are ignored. So is a
//   last jump without which the recording has the length that its header states.
// - A jump just after damage measures that damage, and is put where the damage was.
#pragma once

#include <deque>
#include <optional>
#include <utility>

#include "audio/block.h"
#include "base/messages.h"
#include "harken/audio_input.h"

namespace harken::audio {

class Clock {
 public:
  // Audio before `wanted_from` may be left out, and losses there are not reported.
  double wanted_from = 0;
  bool live = false;  // Nothing is held back.
  std::vector<std::string> warnings;

  // Begins a recording whose time zero has this timestamp, or that of its first samples.
  void begin(std::optional<double> origin) {
    next_stamp_ = origin, began_ = now(), starting_ = true, ended_ = false;
  }

  // Gives the block to which the next `seconds` of samples are to be appended, if they are
  // `wanted`.
  DecodedBlock& add(std::optional<double> stamp, AudioFormat format, double seconds, bool damaged,
                    bool wanted = true) {
    Piece piece{.block = {format}, .heard = heard_, .damaged = damaged};
    const double drift = stamp && next_stamp_ ? *stamp - *next_stamp_ : drift_;
    const bool jumps = stamp && std::abs(drift) > (damaged || starting_ ? rounding : jitter);
    if (jumps || !next_stamp_) next_stamp_ = stamp;
    if (jumps) piece.jump = starting_ ? std::max(drift, 0.0) : absorb(drift, damaged);
    piece.expected = (jumps && elapsed() < jitter) || std::abs(drift - drift_) <= jitter;
    drift_ = jumps ? 0 : drift, starting_ = false;
    const DecodedBlock* last = held_.empty() ? nullptr : &held_.back().block;
    if (last == nullptr || piece.jump != 0 || damaged || !wanted || *last != format ||
        last->frames() * last->channels >= last->usual_size || last->frames() == 0) {
      held_.push_back(std::move(piece));
    }
    heard_ += seconds;
    if (next_stamp_) *next_stamp_ += seconds;
    return held_.back().block;
  }

  void end(std::optional<double> stated_length) {
    const double excess = elapsed() - stated_length.value_or(INFINITY);
    for (Piece& piece : held_) {
      if (piece.expected || piece.jump < 2 || std::abs(piece.jump - excess) > 1) continue;
      piece.jump = 0, piece.damaged = true;
    }
    ended_ = true;
  }

  // False when nothing is ready.
  bool take(DecodedBlock& block) {
    if (held_.empty() && ended_) report_loss();
    if (held_.empty()) return false;
    Piece& piece = held_.front();
    const bool in_doubt = (piece.jump != 0 || piece.damaged) && heard_ - piece.heard < longest_hold;
    if (!live && !ended_ && (held_.size() == 1 || (in_doubt && held_.size() < most_held)))
      return false;
    if (silence_ == 0) release(piece);
    if (const size_t frames = std::min(silence_, block.usual_size / piece.block.channels)) {
      block = {piece.block, Channels(piece.block.channels, std::vector<float>(frames))};
      block.rate = sample_rate;  // It then needs no resampling.
      block.start = released_ - static_cast<double>(silence_) / sample_rate;
      silence_ -= frames;
      return true;
    }
    block = std::move(piece.block), block.start = released_;
    released_ += (held_.size() > 1 ? held_[1].heard : heard_) - piece.heard;
    held_.pop_front();
    return true;
  }

  // The end of what was added, from the start of the input and from that of this recording.
  [[nodiscard]] double now() const {
    double time = held_.empty() ? released_ : released_ + heard_ - held_.front().heard;
    for (const Piece& piece : held_) time += std::max(piece.jump, 0.0);
    return time;
  }
  [[nodiscard]] double elapsed() const { return now() - began_; }

  // A loss waits until it is known that no other follows closely, or until this is called.
  void report_loss() {
    if (!std::exchange(losing_, false) || loss_end_ < wanted_from) return;
    const double from = std::floor(loss_start_), to = std::max(std::ceil(loss_end_), from + 1);
    warnings.push_back(fmt::format("the audio is {} from {} to {}",
                                   loss_damaged_ ? "damaged" : "missing", base::time_text(from),
                                   base::time_text(to)));
  }

 private:
  static constexpr double jitter = 0.1, rounding = 0.002, longest_hold = 30, losses_apart = 10;
  static constexpr double longest_page = 3;     // Ogg shows a loss only after the next page.
  static constexpr double most_filled = 86400;  // Seconds of silence in one input.
  static constexpr size_t most_held = 256;      // Pieces, so that memory is bounded at any rate.

  struct Piece {
    DecodedBlock block;
    double jump = 0, heard = 0;  // The jump just before it, and all the audio before it.
    bool damaged = false;
    bool expected = false;  // Its jump is a late start or slow drift, which is no loss.
  };

  // Gives the jump back if no earlier jump or damage explains it.
  double absorb(double jump, bool damaged) {
    for (auto piece = held_.rbegin(); piece != held_.rend(); ++piece) {
      const double net = piece->jump + jump, since = heard_ - piece->heard;
      const bool cancels = piece->jump * jump < 0 && std::abs(net) < 1 + std::abs(jump) / 8;
      if (!cancels && (damaged || !piece->damaged || jump < 0 || since > longest_page)) continue;
      piece->jump = piece->damaged || std::abs(net) > jitter ? net : 0;
      *next_stamp_ -= net - piece->jump;
      return 0;
    }
    return jump;
  }

  void release(Piece& piece) {
    double gap = std::max(std::exchange(piece.jump, 0), 0.0);
    if (filled_ + gap > most_filled) {
      warnings.push_back(fmt::format("the clock jumps too far at {}, so later times leave that out",
                                     base::time_text(released_)));
      gap = 0;
    }
    if (released_ > loss_end_ + losses_apart) report_loss();
    if (piece.damaged || (gap > 0 && !piece.expected)) {
      if (!std::exchange(losing_, true)) loss_start_ = released_, loss_damaged_ = false;
      loss_end_ = released_ + gap, loss_damaged_ |= std::exchange(piece.damaged, false);
    }
    silence_ = std::llround(gap * sample_rate), filled_ += gap, released_ += gap;
  }

  std::deque<Piece> held_;
  std::optional<double> next_stamp_;
  double drift_ = 0, heard_ = 0, began_ = 0, released_ = 0, filled_ = 0, loss_start_ = 0,
         loss_end_ = 0;
  size_t silence_ = 0;  // Frames that are owed before the first piece.
  bool starting_ = false, ended_ = false, losing_ = false, loss_damaged_ = false;
};

}  // namespace harken::audio
