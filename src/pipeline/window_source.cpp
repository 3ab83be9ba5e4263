#include "pipeline/window_source.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "audio/helpers.h"

namespace harken::pipeline {

std::optional<SpokenWindow> WindowSource::take() {
  const auto earliest = std::ranges::min_element(channels_, {}, [](const Channel& channel) {
    return channel.windows.empty() ? INFINITY : channel.frontier();
  });
  if (earliest == channels_.end() || earliest->windows.empty()) return std::nullopt;
  SpokenWindow window = std::move(earliest->windows.front());
  earliest->windows.pop_front();
  if (job_.options.speakers_by_channel) {
    window.speaker = "Speaker " + std::to_string(earliest - channels_.begin() + 1);
  }
  return window;
}

void WindowSource::open_channels(size_t count) {
  CutOptions options{.longest_window = job_.traits.longest_window,
                     .make_detector = job_.make_detector};
  if (job_.options.vad) options.threshold = job_.options.vad_threshold;
  while (channels_.size() < count) channels_.push_back({job_.make_detector(), Cutter(options)});
  if (job_.options.speakers_by_channel && count == 1) {
    job_.reporter.warn("there is only one channel, so speakers cannot be told apart");
  }
}

std::future<WindowSource::Cut> WindowSource::start_cut(Channel& channel, std::vector<float> samples,
                                                       bool last, int helpers) {
  std::future<std::vector<float>> speech;
  if (job_.options.vad) speech = channel.detector->start(samples, crew_, helpers);
  std::promise<void> done;
  std::future<void> before = std::exchange(channel.last_cut, done.get_future());
  return crew_.start(
      helpers, [&cutter = channel.cutter, origin = job_.options.start, last, index = frames_,
                samples = std::move(samples), speech = std::move(speech),
                before = std::move(before), done = std::move(done)]() mutable {
        Cut cut;
        {
          const std::promise<void> ending = std::move(done);  // It is ready once this is destroyed.
          if (before.valid()) before.wait();
          cutter.push(Window::from(std::exchange(samples, {}), origin, index,
                                   speech.valid() ? speech.get() : std::vector<float>()),
                      last);
          for (Window& window : std::exchange(cutter.windows, {}))
            cut.windows.push_back({std::move(window)});
          cut.skipped = std::exchange(cutter.skipped, {});
          cut.frontier = cutter.frontier();
        }
        for (SpokenWindow& window : cut.windows) window.activity.emplace(window.audio);
        return cut;
      });
}

void WindowSource::start_block(int helpers) {
  audio::AudioBlock block = job_.read();
  if (channels_.empty()) open_channels(block.channels.size());
  if (channels_.size() > 1) bleed_.apply(block.channels);
  Block started{.last = block.last};
  for (size_t i = 0; i < channels_.size(); ++i) {
    started.channels.push_back(
        start_cut(channels_[i], std::move(block.channels[i]), block.last, helpers));
  }
  pending_.push_back(std::move(started));
  frames_ += audio::block_samples / frame_samples;
}

void WindowSource::read() {
  const int helpers = frames_ > 0 ? audio::Helpers::count() : 0;
  while (pending_.empty() ||
         (std::ssize(pending_) <= 2 * helpers && !pending_.back().last && job_.reader.ready())) {
    start_block(helpers);
  }
  Block block = std::move(pending_.front());
  pending_.pop_front();
  ended_ = block.last;
  for (size_t i = 0; i < channels_.size(); ++i) {
    Cut cut = block.channels[i].get();
    std::ranges::move(cut.windows, std::back_inserter(channels_[i].windows));
    channels_[i].cut_up_to = cut.frontier;
    for (const Span span : cut.skipped) {
      job_.reporter.warn_of_stretch(skipped_warning, span);
    }
  }
}

double WindowSource::frontier() const {
  if (channels_.empty()) return job_.options.start;
  double earliest = INFINITY;
  for (const Channel& channel : channels_) earliest = std::min(earliest, channel.frontier());
  return earliest;
}

}  // namespace harken::pipeline
