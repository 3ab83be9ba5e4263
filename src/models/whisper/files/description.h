// All of a model but its weights, and the defaults for what its files leave out.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

inline constexpr int head_width = 64;

// What a model's files say. Nothing in it has been checked.
struct Stated {
  ModelConfig shape;  // Its name, sizes and stored format.
  std::vector<std::string> pieces;
  std::optional<int> no_timestamps;
  std::optional<std::vector<int>> suppressed;
  std::optional<std::vector<int>> suppressed_first;
  std::vector<std::pair<int, int>> alignment_heads;
  std::string language;  // A code, a name or a token such as "<|de|>".
  std::optional<bool> translates;
};

struct Description {
  ModelConfig config;
  std::shared_ptr<const Tokenizer> tokenizer;
};

// Checks what was stated and fills in the rest.
Description describe(Stated stated);

// Sizes that Whisper fixes, and that files state all the same.
struct FixedSizes {
  int encoder_heads = 0;
  int decoder_heads = 0;
  int decoder_hidden = 0;
  int audio_positions = 0;
  int text_positions = 0;
};
void check_fixed_sizes(const ModelConfig& shape, const FixedSizes& sizes);

// How many text tokens OpenAI's models of this vocabulary size have.
int text_token_count(int vocabulary);

struct TensorShape {
  std::string name;
  int64_t rows = 0;  // 0 for what Checkpoint::floats reads.
  int64_t columns = 0;
};

// Every tensor that the network reads.
std::vector<TensorShape> tensor_shapes(const ModelConfig& config);

// The format of one matrix in a model of format `wanted`: sensitive ones stay wider.
kernels::WeightFormat format_for(const std::string& name, kernels::WeightFormat wanted);

}  // namespace harken::whisper
