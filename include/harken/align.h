// Times for text that already exists.
#pragma once

#include <cstddef>

#include "harken/transcript.h"

namespace harken {

inline constexpr size_t max_script_bytes = 20'000'000;

// Gives `script`, from parse_script, the times of `heard`, which any model has made of the
// recording with TranscribeOptions::word_timestamps. The script's text is never changed. Each line
// that was not spoken and each stretch of speech that the script lacks adds a warning to those of
// `heard`. It takes time in proportion to the two texts' length.
Transcript align(const Transcript& script, const Transcript& heard);

}  // namespace harken
