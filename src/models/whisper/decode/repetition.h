// Two ways to tell that the decoder is repeating itself.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "models/whisper/files/tokenizer.h"

namespace harken::whisper {

// The text's size over its size when deflated.
double compression_ratio(std::string_view text);

// When `tokens` end in more repeats of one phrase than a speaker could fit in the rest of `seconds`
// of audio, gives how many tokens to keep: up to the end of the phrase's first showing.
std::optional<size_t> find_loop(const SpecialTokens& special, std::span<const int> tokens,
                                double seconds);

}  // namespace harken::whisper
