// A Whisper small enough to run hundreds of windows in a test: random weights, bytes for tokens.
#pragma once

#include <cmath>
#include <functional>
#include <random>

#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

inline constexpr SpecialTokens toy_tokens{.end = 256,
                                          .start = 257,
                                          .first_language = 258,
                                          .language_count = 8,
                                          .translate = 266,
                                          .transcribe = 267,
                                          .start_of_lm = 268,
                                          .previous = 269,
                                          .no_speech = 270,
                                          .no_timestamps = 271,
                                          .first_timestamp = 272};

inline std::vector<float> noise(size_t count, uint32_t seed, float size) {
  std::minstd_rand random(seed + 1);
  std::vector<float> values(count);
  for (float& value : values) value = size * (static_cast<float>(random() % 2001) / 1000 - 1);
  return values;
}

class ToyCheckpoint : public Checkpoint {
 public:
  ModelConfig model{.name = "toy",
                    .width = 64,
                    .hidden = 128,
                    .encoder_layers = 0,
                    .decoder_layers = 2,
                    .mel_bins = 80,
                    .vocabulary = toy_tokens.first_timestamp + 1501,
                    .suppressed = {'#'},
                    .suppressed_first = {' ', toy_tokens.end},
                    .alignment_heads = {{0, 0}, {1, 0}}};
  std::string poisoned;  // The name of a tensor to fill with NaN.

  const ModelConfig& config() const override { return model; }

  std::shared_ptr<const Tokenizer> tokenizer() const override {
    std::vector<std::string> pieces(256);
    for (int i = 0; i < 256; ++i) pieces[i] = static_cast<char>(i);
    return std::make_shared<Tokenizer>(pieces, toy_tokens);
  }

  kernels::HostMatrix matrix(const std::string& name, int64_t rows,
                             int64_t columns) const override {
    const auto values = std::make_shared<std::vector<float>>(
        noise(rows * columns, seed(name), 3 / std::sqrt(static_cast<float>(columns))));
    return {.rows = rows,
            .columns = columns,
            .data = std::as_bytes(std::span(*values)),
            .owner = values};
  }

  std::vector<float> floats(const std::string& name, int64_t count) const override {
    if (name == poisoned) return std::vector<float>(count, NAN);
    if (name.ends_with("norm.weight")) return std::vector<float>(count, 1);
    return noise(count, seed(name), name.ends_with("bias") ? 0.1F : 1);
  }

 private:
  static uint32_t seed(const std::string& name) {
    uint32_t hash = 0;
    for (const char c : name) hash = (hash * 31 + c) % 1000003;
    return hash;
  }
};

}  // namespace harken::whisper
