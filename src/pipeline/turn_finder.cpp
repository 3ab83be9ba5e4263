#include "pipeline/turn_finder.h"

#include <algorithm>
#include <utility>

#include "audio/speech_detector.h"

namespace harken::pipeline {
namespace {

constexpr auto frame = static_cast<int64_t>(audio::frame_samples);
constexpr int frames_to_start = 3;  // A click is shorter.
// Once speech has begun, this share of the threshold keeps it going.
constexpr double sustain = 0.7;
// Longer than the gaps between words, and short enough for captions to feel prompt.
constexpr double phrase_pause_seconds = 0.28;

}  // namespace

TurnFinder::TurnFinder(const LiveOptions& options, std::function<void(const LiveEvent&)> announce)
    : threshold_(options.vad_threshold),
      turn_pause_(samples_in(options.pause)),
      phrase_pause_(samples_in(std::min(options.pause, phrase_pause_seconds))),
      announce_(std::move(announce)) {}

void TurnFinder::add_frame(float speech) {
  position_ += frame;
  run_ = speech >= threshold_ ? run_ + 1 : 0;
  if (in_phrase()) {
    if (speech >= threshold_ * sustain) chores.back().end = last_speech_ = position_;
    chores.back().open = position_ - last_speech_ < std::max(phrase_pause_, frame);
  } else if (run_ >= frames_to_start) {
    const int64_t begin = std::max(position_ - (run_ * frame), flushed_to_);
    last_speech_ = position_;
    chores.push_back({.begin = begin, .end = position_, .open = true});
    if (!turn_begin_) {
      turn_begin_ = begin;
      announce_({LiveEvent::Type::speech_started, {}, seconds_of(begin), seconds_of(begin)});
    }
  }
  if (turn_begin_ && !in_phrase() && run_ == 0 && position_ - last_speech_ >= turn_pause_) {
    end_turn(last_speech_);
  }
}

void TurnFinder::end_turn(int64_t end) {
  const int64_t begin = *std::exchange(turn_begin_, std::nullopt);
  chores.push_back({Chore::Kind::end_turn, begin, end});
  announce_({LiveEvent::Type::speech_stopped, {}, seconds_of(begin), seconds_of(end)});
}

void TurnFinder::flush(int64_t position) {
  const int64_t begin = turn_begin_.value_or(position);
  if (in_phrase()) {
    if (last_speech_ == position_) chores.back().end = last_speech_ = position;
    chores.back().open = false;
  }
  if (turn_begin_) end_turn(last_speech_);
  chores.push_back({Chore::Kind::flush, begin, position});
  flushed_to_ = position;
  run_ = 0;
}

}  // namespace harken::pipeline
