// The models that Harken knows by name.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

inline constexpr int english_vocabulary = 51864;
inline constexpr int multilingual_vocabulary = 51865;
inline constexpr int v3_vocabulary = 51866;

struct KnownModel {
  std::string_view name;
  std::string_view repository;
  int width = 0;
  int encoder_layers = 0;
  int decoder_layers = 0;
  int vocabulary = 0;
  std::vector<std::pair<int, int>> alignment_heads;  // Where OpenAI published them.

  // Its name and sizes.
  [[nodiscard]] ModelConfig shape() const;
};

std::span<const KnownModel> known_models();

}  // namespace harken::whisper
