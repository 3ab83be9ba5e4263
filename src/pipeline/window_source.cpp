#include "pipeline/window_source.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "audio/helpers.h"

namespace harken::pipeline {

std::optional<SpokenWindow> WindowSource::take() {
  const auto earliest = std::ranges::min_element(channels_, {}, [](const Channel& channel) {
    return channel.cutter.windows.empty() ? INFINITY : channel.cutter.frontier();
  });
  if (earliest == channels_.end() || earliest->cutter.windows.empty()) return std::nullopt;
  SpokenWindow window{std::move(earliest->cutter.windows.front())};
  earliest->cutter.windows.pop_front();
  if (job_.options.speakers_by_channel) {
    window.speaker = "Speaker " + std::to_string(earliest - channels_.begin() + 1);
  }
  return window;
}

void WindowSource::open_channels(size_t count) {
  CutOptions options{.longest_window = job_.traits.longest_window,
                     .make_detector = job_.make_detector,
                     .short_windows = job_.follows_language};
  if (job_.options.vad) options.threshold = job_.options.vad_threshold;
  while (channels_.size() < count) channels_.push_back({job_.make_detector(), Cutter(options)});
  if (job_.options.speakers_by_channel && count == 1) {
    job_.reporter.warn("there is only one channel, so speakers cannot be told apart");
  }
}

void WindowSource::start_block(int helpers) {
  audio::AudioBlock block = job_.read();
  if (channels_.empty()) open_channels(block.channels.size());
  if (channels_.size() > 1) bleed_.apply(block.channels);
  Block started{.channels = std::move(block.channels), .last = block.last};
  for (size_t i = 0; job_.options.vad && i < channels_.size(); ++i)
    started.speech.push_back(channels_[i].detector->start(started.channels[i], crew_, helpers));
  pending_.push_back(std::move(started));
}

void WindowSource::read() {
  // The detector's recurrence is a quarter of its work, and takes the blocks one at a time.
  constexpr int most_helpers = 5;
  const int helpers = frames_ > 0 ? std::min(audio::Helpers::count(), most_helpers) : 0;
  while (pending_.empty() ||
         (std::ssize(pending_) <= 2 * helpers && !pending_.back().last && job_.reader.ready())) {
    start_block(helpers);
  }
  Block block = std::move(pending_.front());
  pending_.pop_front();
  ended_ = block.last;
  for (size_t i = 0; i < channels_.size(); ++i) {
    Cutter& cutter = channels_[i].cutter;
    const std::vector<float> speech =
        job_.options.vad ? block.speech[i].get() : std::vector<float>();
    cutter.push(Window::from(block.channels[i], job_.options.start, frames_, speech), ended_);
    for (const Span span : std::exchange(cutter.skipped, {})) {
      job_.reporter.warn("loud audio with no speech in it was skipped (--no-vad decodes it)", span);
    }
  }
  frames_ += audio::block_samples / frame_samples;
}

double WindowSource::frontier() const {
  if (channels_.empty()) return job_.options.start;
  double earliest = INFINITY;
  for (const Channel& channel : channels_) earliest = std::min(earliest, channel.cutter.frontier());
  return earliest;
}

}  // namespace harken::pipeline
