#pragma once

#include <optional>

#include "harken/audio_input.h"

namespace harken {

// The length of a recording, without decoding more than about `most_seconds` of it. Where it is
// longer and does not state its length there is no answer. Throws for one that cannot be read.
std::optional<double> estimate_duration(const AudioInput& input, double most_seconds);

}  // namespace harken
