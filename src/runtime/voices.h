// The seam between the pipeline, which finds speakers' turns, and the two networks that it asks.
#pragma once

#include <semaphore>
#include <span>

#include "runtime/work.h"

namespace harken::runtime {

// Segmentation hears a window. For each frame it gives the probabilities of silence, of each of
// three speakers alone, and of the pairs 0+1, 0+2 and 1+2. Their order differs between windows.
namespace segmentation {
inline constexpr int samples = 10 * sample_rate;
inline constexpr int frames = 589;
inline constexpr int frame_samples = 270;
inline constexpr int lead_samples = 360;  // Before the stretch that the first frame stands for.
inline constexpr int speakers = 3;
inline constexpr int classes = 7;
}  // namespace segmentation

// Embedding hears a clip of one speaker. Clips of the same voice give similar directions.
namespace embedding {
inline constexpr int frames = 200;
inline constexpr int samples = 400 + ((frames - 1) * 160);
inline constexpr int width = 192;
// After the whole clip's embedding come rougher ones of its equal parts, at no further cost.
inline constexpr int parts = 5;
inline constexpr int values = (1 + parts) * width;
}  // namespace embedding

enum class VoiceTask { segment, embed };

// One window or clip, of exactly the length above.
class VoiceWork final : public Work {
 public:
  VoiceWork(VoiceTask its_task, std::vector<float> samples)
      : Work({.samples = std::move(samples)}), task(its_task) {}

  [[nodiscard]] bool done() const override { return !result.empty(); }
  [[nodiscard]] Heard heard() const override { return {}; }

  const VoiceTask task;
  std::vector<float> result;  // To be read once its ticket has been taken.
};

// Safe to use from several threads.
class VoiceNetworks {
 public:
  virtual ~VoiceNetworks() = default;
  // How many are best submitted together.
  [[nodiscard]] virtual int batch(VoiceTask task) const = 0;
  virtual std::vector<Ticket> submit(const std::vector<std::shared_ptr<Work>>& work) = 0;

  std::counting_semaphore<> long_recordings{8};  // Callers bound their memory by it.
};

}  // namespace harken::runtime
