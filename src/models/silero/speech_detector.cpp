#include "audio/speech_detector.h"

#include <algorithm>

#include "audio/levels.h"

namespace harken {
namespace {

constexpr float wanted_level = 0.05F;  // Of the loudest frames nearby.
constexpr float loudest_level = 1;
constexpr float most_gain = 300;
constexpr float decay = 0.96F;  // 11 dB a second.
constexpr size_t look_ahead = 16;

}  // namespace

std::vector<float> SpeechDetector::run(std::span<const float> samples) {
  const std::vector<float> level = levels(samples, frame_samples);
  std::vector<float> scaled(samples.begin(), samples.end());
  for (size_t frame = 0; frame < level.size(); ++frame) {
    const auto ahead = std::span(level).subspan(frame, std::min(look_ahead, level.size() - frame));
    envelope_ = std::max({envelope_ * decay, std::ranges::max(ahead), wanted_level / most_gain});
    const float gain = std::clamp(envelope_, wanted_level, loudest_level) / envelope_;
    const size_t end = std::min(scaled.size(), (frame + 1) * frame_samples);
    for (size_t i = frame * frame_samples; i < end; ++i) scaled[i] *= gain;
  }
  return network_.run(scaled);
}

float speech_when_repeated(std::span<const float> samples) {
  std::vector<float> whole(samples.begin(), samples.end());
  whole.resize((whole.size() / frame_samples + 1) * frame_samples);
  SpeechDetector detector;
  for (int hearing = 0; hearing < 3; ++hearing) detector.run(whole);
  return std::ranges::max(detector.run(whole));
}

}  // namespace harken
