#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "checkpoint/tensors.h"
#include "models/whisper/files/tokenizer.h"

namespace harken::whisper {

struct ModelConfig {
  std::string name;  // For messages.
  int width = 0;     // Of encoder and decoder; heads are 64 wide.
  int hidden = 0;    // Of the MLP.
  int encoder_layers = 0;
  int decoder_layers = 0;
  int mel_bins = 0;
  int vocabulary = 0;
  bool multilingual = true;
  bool translates = true;
  bool synthetic = false;
  std::string language;         // The code that a fine-tune takes in place of detection; or empty.
  std::vector<int> suppressed;  // Non-speech tokens, never sampled.
  std::vector<int> suppressed_first;                          // Never sampled first.
  std::vector<std::pair<int, int>> alignment_heads;           // Layer and head; never empty.
  kernels::WeightFormat stored = kernels::WeightFormat::f32;  // Of the large matrices.
};

// A model's weights, whatever file they are in. Tensors go by their Hugging Face names without
// "model.": "encoder.layers.0.self_attn.q_proj.weight".
class Checkpoint : public checkpoint::Tensors {
 public:
  [[nodiscard]] virtual const ModelConfig& config() const = 0;
  [[nodiscard]] virtual std::shared_ptr<const Tokenizer> tokenizer() const = 0;
};

}  // namespace harken::whisper
