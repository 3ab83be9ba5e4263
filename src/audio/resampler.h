#pragma once

#include <span>

#include "audio/libav.h"
#include "harken/audio_input.h"

namespace harken::audio {

// Brings one channel to `sample_rate`, without delay.
class Resampler {
 public:
  // Appends to `out`. A change of rate, as to zero at the end, brings out what was held back.
  void push(std::span<const float> samples, int rate, std::vector<float>& out) {
    if (rate != rate_ && converter_) convert({}, out), converter_.reset();
    rate_ = rate;
    if (rate == sample_rate) out.insert(out.end(), samples.begin(), samples.end());
    if (rate == sample_rate || samples.empty()) return;
    if (!converter_) converter_ = make_converter(AV_SAMPLE_FMT_FLTP, {rate, 1}, sample_rate);
    convert(samples, out);
  }

 private:
  void convert(std::span<const float> samples, std::vector<float>& out) {
    const auto count = static_cast<int>(samples.size());
    const int room = swr_get_out_samples(converter_.get(), count);
    out.resize(out.size() + room);
    const auto* from = reinterpret_cast<const uint8_t*>(samples.data());
    auto* to = reinterpret_cast<uint8_t*>(std::span(out).last(room).data());
    const int made = swr_convert(converter_.get(), &to, room, count > 0 ? &from : nullptr, count);
    out.resize(out.size() - room + (made >= 0 ? made : throw std::bad_alloc()));
  }

  int rate_ = 0;
  Owned<SwrContext> converter_;
};

}  // namespace harken::audio
