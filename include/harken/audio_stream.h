// The sound that a transcription would hear, piece by piece.
#pragma once

#include <functional>
#include <span>

#include "harken/audio_input.h"
#include "harken/options.h"

namespace harken {

// Decodes in constant memory, and gives `take` one channel at `sample_rate`, from time 0. Of the
// options, `track`, `channel` and `language` choose the sound. While none is ready, `take` gets an
// empty span many times a second. It gives up by throwing.
void stream_audio(const AudioInput& input, const TranscribeOptions& options,
                  const std::function<void(std::span<const float>)>& take);

}  // namespace harken
