// Samples at whatever rate and in however many channels they were recorded, and talk of them.
#pragma once

#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <vector>

#include "harken/error.h"

namespace harken::audio {

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> reason, Values&&... values) {
  throw Error(ErrorCode::bad_input, fmt::format(reason, std::forward<Values>(values)...));
}

inline void throw_if_stopped(const std::atomic<bool>* stop) {
  if (stop != nullptr && *stop) throw Error(ErrorCode::cancelled, "cancelled");
}

inline constexpr int max_channels = 64;
inline constexpr int min_sample_rate = 1000;
inline constexpr int max_sample_rate = 768000;

struct AudioFormat {
  int rate = 0, channels = 0;
  int centre = -1;  // The channel that is meant for a surround mix's dialogue.

  bool operator==(const AudioFormat&) const = default;
  void check() const {
    if (rate < min_sample_rate || rate > max_sample_rate) {
      refuse("its sample rate of {} Hz is outside {} to {}", rate, min_sample_rate,
             max_sample_rate);
    }
    if (channels < 1 || channels > max_channels)
      refuse("its {} channels are outside 1 to {}", channels, max_channels);
  }
};

// Samples of equal length, one vector a channel.
using Channels = std::vector<std::vector<float>>;

struct DecodedBlock : AudioFormat {
  static constexpr size_t usual_size = 1 << 16;  // In all channels together.
  Channels samples;
  double start = 0;

  [[nodiscard]] size_t frames() const { return samples.empty() ? 0 : samples[0].size(); }
  [[nodiscard]] double seconds() const { return rate > 0 ? 1.0 * frames() / rate : 0; }
};

}  // namespace harken::audio
