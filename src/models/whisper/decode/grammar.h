#pragma once

#include <array>
#include <span>
#include <vector>

#include "harken/kernels/pick.h"
#include "harken/options.h"
#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

// Masks come in pairs: the tokens that are never chosen, and those that are not chosen first. The
// model's own pair has the numbers 0 and 1. Each slot has another, for a request that differs.
std::vector<std::vector<int>> token_masks(const ModelConfig& config, int slots);
constexpr int first_mask_of(int slot) { return 2 * (slot + 1); }

bool has_own_masks(const SearchOptions& options);
// The pair for SearchOptions::suppress_tokens. Control tokens are barred whatever it lists.
std::array<std::vector<int>, 2> own_masks(const ModelConfig& config, const SpecialTokens& special,
                                          std::span<const int> suppress_tokens);

// What may follow `tokens`, the window's text and timestamps so far. With timestamps the text is a
// series of "<start> text <end>", times never fall, and no segment is empty in time. Its mask is
// one of the model's own pair.
kernels::PickRule next_rule(const SpecialTokens& special, std::span<const int> tokens,
                            bool timestamps);

}  // namespace harken::whisper
