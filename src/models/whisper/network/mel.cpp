#include "models/whisper/network/mel.h"

#include <cmath>
#include <numbers>
#include <vector>

#include "audio/mel_filters.h"

namespace harken::whisper {
namespace {

constexpr int frame_length = 400;
constexpr int frequencies = (frame_length / 2) + 1;

}  // namespace

kernels::Spectrum upload_mel_spectrum(const kernels::Device& device, int bins) {
  std::vector<float> taper(frame_length);
  for (int i = 0; i < frame_length; ++i) {
    taper[i] = static_cast<float>(0.5 - (0.5 * std::cos(2 * std::numbers::pi * i / frame_length)));
  }
  const std::vector<float> weights = audio::mel_filters(bins, frame_length);
  using kernels::DType;
  return {
      .taper = device.upload(DType::f32, {frame_length}, std::as_bytes(std::span(taper))),
      .filters = device.upload(DType::f32, {bins, frequencies}, std::as_bytes(std::span(weights))),
      .hop = 160,
      .scale = 0.25F,
      .shift = 1};
}

}  // namespace harken::whisper
