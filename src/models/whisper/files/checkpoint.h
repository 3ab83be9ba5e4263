#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "harken/kernels/weight_format.h"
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
  std::vector<int> suppressed;                                // Non-speech tokens, never sampled.
  std::vector<int> suppressed_first;                          // Never sampled first.
  std::vector<std::pair<int, int>> alignment_heads;           // Layer and head; never empty.
  kernels::WeightFormat stored = kernels::WeightFormat::f32;  // Of the large matrices.
};

// A model's weights, whatever file they are in. Tensors go by their Hugging Face names without
// "model.": "encoder.layers.0.self_attn.q_proj.weight". Every method is safe to call from several
// threads, and throws ErrorCode::bad_model for a tensor that is missing or of another shape.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;
  [[nodiscard]] virtual const ModelConfig& config() const = 0;
  [[nodiscard]] virtual std::shared_ptr<const Tokenizer> tokenizer() const = 0;
  // As stored, where that is a WeightFormat. A convolution's [out, in, taps] is [out, in * taps].
  // Once the result is dropped, its bytes no longer count as resident.
  [[nodiscard]] virtual kernels::HostMatrix matrix(const std::string& name, int64_t rows,
                                                   int64_t columns) const = 0;
  // Biases, gains and positions.
  [[nodiscard]] virtual std::vector<float> floats(const std::string& name, int64_t count) const = 0;
};

}  // namespace harken::whisper
