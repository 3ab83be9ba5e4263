#pragma once

#include <span>
#include <vector>

#include "harken/kernels/pick.h"
#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

// The masks that next_rule refers to, by number.
std::vector<std::vector<int>> token_masks(const ModelConfig& config);

// What may follow `tokens`, the window's text and timestamps so far. With timestamps the text is a
// series of "<start> text <end>", times never fall, and no segment is empty in time.
kernels::PickRule next_rule(const SpecialTokens& special, std::span<const int> tokens,
                            bool timestamps);

}  // namespace harken::whisper
