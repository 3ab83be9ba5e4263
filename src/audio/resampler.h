#pragma once

#include <memory>
#include <span>
#include <vector>

struct soxr;

namespace harken {

// Samples of equal length, one vector a channel.
using Channels = std::vector<std::vector<float>>;

// Brings a stream of interleaved samples to `sample_rate`, without delay.
class Resampler {
 public:
  Resampler(int rate, int channels);

  [[nodiscard]] bool takes(int rate, int channels) const {
    return rate == rate_ && channels == channels_;
  }
  // Both append to `out`. Where that has more channels than the input, the input's repeat; where
  // it has fewer, the extra ones are added in.
  void push(std::span<const float> interleaved, Channels& out);
  void finish(Channels& out);

 private:
  size_t convert(const float* interleaved, size_t frames, Channels& out);
  void append(std::span<const float> interleaved, Channels& out) const;

  int rate_;
  int channels_;
  std::unique_ptr<soxr, void (*)(soxr*)> soxr_;
  std::vector<float> converted_;
};

}  // namespace harken
