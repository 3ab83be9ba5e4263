#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <variant>

namespace harken {

inline constexpr int sample_rate = 16000;

struct StandardInput {};

// The bytes of a media file.
struct EncodedAudio {
  std::span<const std::byte> bytes;
};

// Full scale is 1. Several channels are interleaved.
struct Samples {
  std::span<const float> values;
  int rate = sample_rate;
  int channels = 1;
};

// Spans are borrowed until the call that takes them returns.
using AudioInput = std::variant<std::filesystem::path, StandardInput, EncodedAudio, Samples>;

}  // namespace harken
