#include "pipeline/voices/listener.h"

#include <algorithm>
#include <cmath>

namespace harken::pipeline::voices {
namespace {

namespace segmentation = runtime::segmentation;
using runtime::VoiceTask;

constexpr int64_t window_step = 296;  // Frames, which make 5 s.
constexpr int64_t clip_frames = (runtime::embedding::samples / segmentation::frame_samples) + 1;
constexpr int64_t fewest_frames = 12;  // Less says nothing about a voice.

Opinion opinion_of(int64_t first, std::span<const float> probabilities) {
  const auto byte = [](float value) {
    return static_cast<uint8_t>(value > 0 ? std::lround(255 * std::min(value, 1.0F)) : 0);
  };
  Opinion opinion{.first = first};
  opinion.frames.reserve(segmentation::frames);
  for (size_t at = 0; at < probabilities.size(); at += segmentation::classes) {
    const std::span p = probabilities.subspan(at, segmentation::classes);
    opinion.frames.push_back(
        {{byte(p[1] + p[4] + p[5]), byte(p[2] + p[4] + p[6]), byte(p[3] + p[5] + p[6])},
         byte(1 - p[0]),
         byte(p[4] + p[5] + p[6])});
  }
  return opinion;
}

// Speakers most often change at a pause, or where the segmentation hesitates.
int64_t best_cut(std::span<const Solo> alone, int64_t aim) {
  constexpr int64_t reach = 35, long_pause = 30;
  const auto merit = [&](int64_t at) {
    const int64_t pause = std::min(alone[at].frame - alone[at - 1].frame - 1, long_pause);
    return (static_cast<double>(pause) / long_pause) - alone[at].probability -
           (0.05 * static_cast<double>(std::abs(at - aim)) / reach);
  };
  int64_t best = aim;
  for (int64_t at = aim - reach; at <= aim + reach; ++at) {
    if (merit(at) > merit(best)) best = at;
  }
  return best;
}

}  // namespace

void Listener::add(std::span<const float> samples) {
  samples_.insert(samples_.end(), samples.begin(), samples.end());
  const int64_t count = dropped_ + std::ssize(samples_);
  evidence_.seconds = static_cast<double>(count) / sample_rate;
  for (; (next_window_ * segmentation::frame_samples) + segmentation::samples < count;
       next_window_ += window_step) {
    add_window(next_window_);
    // One batch runs while the next is gathered.
    while (std::ssize(windows_.sent) > networks_.batch(VoiceTask::segment)) collect_window(false);
  }
  // The last window ends with the recording, so it may start just after the one before it.
  const int64_t needed =
      segmentation::frame_samples * (firsts_.empty() ? int64_t{0} : firsts_.front());
  samples_.erase(samples_.begin(), samples_.begin() + (needed - dropped_));
  dropped_ = needed;
}

Evidence Listener::finish() {
  const int64_t beyond = dropped_ + std::ssize(samples_) - segmentation::samples;
  const int64_t last = (std::max<int64_t>(beyond, 0) + segmentation::frame_samples - 1) /
                       segmentation::frame_samples;
  samples_.resize((last * segmentation::frame_samples) + segmentation::samples - dropped_);
  add_window(last);
  send(windows_);
  while (!firsts_.empty()) collect_window(firsts_.size() == 1);
  send(clips_);
  while (!clips_.sent.empty()) collect_clip();
  return std::move(evidence_);
}

std::span<const float> Listener::held(int64_t first, int64_t count) const {
  return std::span(samples_).subspan(first - dropped_, count);
}

void Listener::add_window(int64_t first) {
  const std::span window = held(first * segmentation::frame_samples, segmentation::samples);
  firsts_.push_back(first);
  gather(windows_, VoiceTask::segment, {window.begin(), window.end()});
}

void Listener::gather(Line& line, VoiceTask task, std::vector<float> samples) {
  line.gathered.push_back(std::make_shared<runtime::VoiceWork>(task, std::move(samples)));
  line.gathered.back()->bell = bell_;
  if (std::ssize(line.gathered) == networks_.batch(task)) send(line);
}

void Listener::send(Line& line) {
  std::vector<runtime::Ticket> tickets = networks_.submit(line.gathered);
  for (size_t i = 0; i < tickets.size(); ++i)
    line.sent.emplace_back(std::move(line.gathered[i]), std::move(tickets[i]));
  line.gathered.clear();
}

std::vector<float> Listener::collect(Line& line) {
  const auto [work, ticket] = std::move(line.sent.front());
  line.sent.pop_front();
  for (attend_(); !ticket.ready(); attend_()) bell_->wait(std::chrono::milliseconds(20));
  ticket.take();
  return std::move(static_cast<runtime::VoiceWork&>(*work).result);
}

void Listener::collect_window(bool last) {
  const std::vector<float> probabilities = collect(windows_);
  const int64_t first = firsts_.front();
  firsts_.pop_front();
  evidence_.opinions.push_back(opinion_of(first, probabilities));
  evidence_.part_at.resize(first + segmentation::frames, -1);

  std::array<std::vector<Solo>, segmentation::classes> frames_of;
  for (int64_t frame = 0; frame < segmentation::frames; ++frame) {
    const std::span row =
        std::span(probabilities).subspan(frame * segmentation::classes, segmentation::classes);
    const auto best = std::ranges::max_element(row);
    frames_of.at(best - row.begin()).push_back({first + frame, *best});
  }
  const int64_t own_end =
      first + ((segmentation::frames + (last ? segmentation::frames : window_step)) / 2);
  for (int speaker = 0; speaker < segmentation::speakers; ++speaker)
    cut_clips(frames_of.at(1 + speaker), own_end);
  owned_until_ = own_end;
  while (std::ssize(clips_.sent) > 3 * networks_.batch(VoiceTask::embed)) collect_clip();
}

// Where there are several, they aim at 84 frames or more, which leaves `best_cut` its room.
void Listener::cut_clips(std::span<const Solo> alone, int64_t own_end) {
  const auto place_of = [&](int64_t frame) {
    return std::ranges::lower_bound(alone, frame, {}, &Solo::frame) - alone.begin();
  };
  const int64_t begin = place_of(owned_until_), owned = place_of(own_end) - begin;
  if (owned < fewest_frames) return;
  const int64_t count = (owned + (clip_frames * 3 / 5)) / clip_frames;
  int64_t from = begin;
  for (int64_t index = 1; index < count; ++index) {
    const int64_t to = best_cut(alone, begin + (owned * index / count));
    add_clip(alone, std::exchange(from, to), to);
  }
  add_clip(alone, from, begin + owned);
}

// A clip that would be short takes more of the speaker's frames from the rest of the window, and
// then repeats itself. One that would be long leaves out its ends.
void Listener::add_clip(std::span<const Solo> alone, int64_t from, int64_t to) {
  constexpr int parts = runtime::embedding::parts;
  const int64_t length = std::min(clip_frames, std::ssize(alone));
  const int64_t start =
      std::clamp<int64_t>((from + to - length) / 2, 0, std::ssize(alone) - length);
  for (int64_t i = from; i < to; ++i) {
    const int64_t part = std::clamp<int64_t>(i - start, 0, length - 1) * parts / clip_frames;
    evidence_.part_at[alone[i].frame] =
        static_cast<int32_t>((std::ssize(evidence_.clips) * parts) + part);
  }
  evidence_.clips.push_back({.seconds = static_cast<double>(to - from) * frame_seconds,
                             .heard = static_cast<double>(length) * frame_seconds});
  std::vector<float> samples;
  samples.reserve(clip_frames * segmentation::frame_samples);
  for (int64_t i = 0; i < clip_frames; ++i) {
    const int64_t at = alone[start + (i % length)].frame * segmentation::frame_samples;
    const std::span piece = held(at + segmentation::lead_samples, segmentation::frame_samples);
    samples.insert(samples.end(), piece.begin(), piece.end());
  }
  samples.resize(runtime::embedding::samples);
  gather(clips_, VoiceTask::embed, std::move(samples));
}

void Listener::collect_clip() {
  constexpr size_t width = runtime::embedding::width;
  const std::vector<float> values = collect(clips_);
  Clip& clip = evidence_.clips[embedded_++];
  clip.whole = pack(std::span(values).first(width));
  for (size_t i = 0; i < clip.parts.size(); ++i)
    clip.parts.at(i) = pack(std::span(values).subspan((1 + i) * width, width));
}

}  // namespace harken::pipeline::voices
