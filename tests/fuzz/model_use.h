#pragma once

#include <algorithm>
#include <vector>

#include "fuzz.h"
#include "models/parakeet/layout.h"
#include "models/whisper/files/description.h"

namespace harken::fuzz {

// Reads a model that has opened as the network would, but of each matrix only the last row.
inline void use(const whisper::Checkpoint& model) {
  const whisper::ModelConfig& config = model.config();
  for (const auto& [name, rows, columns] : whisper::tensor_shapes(config)) {
    if (rows != 0) {
      std::vector<float> row(columns);
      model.matrix(name, rows, columns).decode_row(rows - 1, row);
    } else if (name.ends_with("bias")) {
      require(std::ssize(model.floats(name, columns)) == columns, "a bias has its length");
    }
  }
  const auto is_token = [&](int token) { return token >= 0 && token < config.vocabulary; };
  const whisper::SpecialTokens& special = model.tokenizer()->special();
  require(is_token(special.end) && is_token(special.first_timestamp + 1500) &&
              std::ranges::all_of(config.suppressed, is_token) &&
              std::ranges::all_of(config.suppressed_first, is_token),
          "every token is in the vocabulary");
  require(!config.alignment_heads.empty(), "there is a head to align with");
  for (const auto& [layer, head] : config.alignment_heads) {
    require(layer >= 0 && layer < config.decoder_layers && head >= 0 &&
                head < config.width / whisper::head_width,
            "every alignment head exists");
  }
}

inline void use(const parakeet::Checkpoint& model) {
  for (const parakeet::Entry& entry : parakeet::entries_of(model.config)) {
    if (entry.rows != 0) continue;
    require(std::ssize(entry.floats(model)) == entry.columns, "a vector has its length");
  }
}

}  // namespace harken::fuzz
