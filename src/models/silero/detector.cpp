#include "models/silero/detector.h"

#include <algorithm>
#include <utility>

#include "audio/levels.h"
#include "models/silero/network.h"

namespace harken::silero {
namespace {

constexpr float wanted_level = 0.05F;  // Of the loudest frames nearby.
constexpr float loudest_level = 1;
constexpr float most_gain = 300;
constexpr float decay = 0.96F;  // 11 dB a second.
constexpr size_t look_ahead = 16;

class Detector final : public audio::SpeechDetector {
 public:
  std::vector<float> run(std::span<const float> samples) override {
    return network_.recur(SileroVad::gates(levelled(samples)));
  }

  // Only the recurrence waits for that of the samples before.
  std::future<std::vector<float>> start(std::span<const float> samples, base::Crew& crew,
                                        int helpers) override {
    std::promise<void> done;
    std::future<void> before = std::exchange(last_done_, done.get_future());
    return crew.start(helpers, [this, framed = levelled(samples), before = std::move(before),
                                done = std::move(done)]() mutable {
      const std::promise<void> ending = std::move(done);  // It is ready once this is destroyed.
      const std::vector<float> gates = SileroVad::gates(std::exchange(framed, {}));
      if (before.valid()) before.wait();
      return network_.recur(gates);
    });
  }

 private:
  std::vector<float> levelled(std::span<const float> samples);  // And framed.

  std::future<void> last_done_;
  SileroVad network_;
  float envelope_ = 0;
};

std::vector<float> Detector::levelled(std::span<const float> samples) {
  const std::vector<float> level = audio::levels(samples, frame_samples);
  std::vector<float> gains(level.size());
  for (size_t frame = 0; frame < level.size(); ++frame) {
    const auto ahead = std::span(level).subspan(frame, std::min(look_ahead, level.size() - frame));
    envelope_ = std::max({envelope_ * decay, std::ranges::max(ahead), wanted_level / most_gain});
    gains[frame] = std::clamp(envelope_, wanted_level, loudest_level) / envelope_;
  }
  return network_.frame(samples, gains);
}

}  // namespace

std::unique_ptr<audio::SpeechDetector> make_detector() { return std::make_unique<Detector>(); }

}  // namespace harken::silero
