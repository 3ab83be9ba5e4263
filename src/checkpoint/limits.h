// What a model's files may claim. All lie well above any real Whisper model.
#pragma once

#include <cstddef>

namespace harken::checkpoint::model_limits {

inline constexpr size_t header_bytes = size_t{4} << 20;  // And each configuration file.
inline constexpr size_t vocabulary_file_bytes = size_t{32} << 20;
inline constexpr size_t tensors = 20000;
inline constexpr size_t axes = 8;
inline constexpr size_t name_bytes = 256;
inline constexpr size_t pickled_values = 400000;
inline constexpr size_t shards = 256;
inline constexpr int width = 8192;
inline constexpr int layers = 128;
inline constexpr int mel_bins = 256;
inline constexpr int vocabulary = 1 << 18;
inline constexpr size_t token_bytes = 1024;

}  // namespace harken::checkpoint::model_limits
