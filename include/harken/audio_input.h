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

// Mono samples at `sample_rate`, full scale 1.
struct Samples {
  std::span<const float> values;
};

// Spans are borrowed until the call that takes them returns.
using AudioInput = std::variant<std::filesystem::path, StandardInput, EncodedAudio, Samples>;

}  // namespace harken
