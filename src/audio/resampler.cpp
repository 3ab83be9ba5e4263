#include "audio/resampler.h"

#include <soxr.h>

#include <algorithm>
#include <mutex>
#include <string>

#include "harken/audio_input.h"
#include "harken/error.h"

namespace harken {
namespace {

void check(soxr_error_t error) {
  if (error != nullptr) throw Error(ErrorCode::bad_input, std::string("cannot resample: ") + error);
}

}  // namespace

Resampler::Resampler(int rate, int channels)
    : rate_(rate), channels_(channels), soxr_(nullptr, soxr_delete) {
  if (rate == sample_rate) return;
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
  soxr_error_t error = nullptr;
  static std::mutex creating;  // soxr sets up shared tables without a lock of its own.
  const std::lock_guard lock(creating);
  soxr_.reset(soxr_create(rate, sample_rate, channels, &error, nullptr, &quality, &one_thread));
  check(error);
}

void Resampler::push(std::span<const float> interleaved, Channels& out) {
  if (!soxr_) return append(interleaved, out);
  if (!interleaved.empty()) convert(interleaved.data(), interleaved.size() / channels_, out);
}

void Resampler::finish(Channels& out) {
  while (soxr_ && convert(nullptr, 0, out) > 0) {
  }
}

size_t Resampler::convert(const float* interleaved, size_t frames, Channels& out) {
  const size_t room = frames * sample_rate / rate_ + 4096;
  converted_.resize(room * channels_);
  size_t made = 0;
  check(soxr_process(soxr_.get(), interleaved, frames, nullptr, converted_.data(), room, &made));
  append(std::span(converted_).first(made * channels_), out);
  return made;
}

void Resampler::append(std::span<const float> interleaved, Channels& out) const {
  const size_t stride = channels_;
  if (stride == 1 && out.size() == 1) {
    out[0].insert(out[0].end(), interleaved.begin(), interleaved.end());
    return;
  }
  const size_t frames = interleaved.size() / stride;
  const size_t old_size = out[0].size();
  for (std::vector<float>& channel : out) channel.resize(old_size + frames);
  for (size_t channel = 0; channel < std::max(stride, out.size()); ++channel) {
    float* to = out[channel % out.size()].data() + old_size;
    for (size_t i = 0; i < frames; ++i) to[i] += interleaved[i * stride + channel % stride];
  }
}

}  // namespace harken
