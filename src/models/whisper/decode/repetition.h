#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "models/whisper/files/tokenizer.h"

namespace harken::whisper {

// When `tokens` end in more repeats of one phrase than a speaker could fit in the rest of `seconds`
// of audio, gives how many tokens to keep: up to the end of the phrase's first showing.
std::optional<size_t> find_loop(const SpecialTokens& special, std::span<const int> tokens,
                                double seconds);

}  // namespace harken::whisper
