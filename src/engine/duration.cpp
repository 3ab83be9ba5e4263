#include "harken/duration.h"

#include "audio/reader.h"

namespace harken {

std::optional<double> estimate_duration(const AudioInput& input, double most_seconds) {
  AudioReader reader(input, {});
  for (size_t samples = block_samples;; samples += block_samples) {
    const AudioBlock block = reader.read();
    if (block.duration || block.last || static_cast<double>(samples) > most_seconds * sample_rate) {
      return block.duration;
    }
  }
}

}  // namespace harken
