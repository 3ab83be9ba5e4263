#pragma once

#include "decode/recogniser.h"
#include "harken/engine.h"

namespace harken {

// What Engine::check does.
void check_options(const ModelConfig& model, const TranscribeOptions& options);

// What Engine::transcribe does: reads the input, cuts it into windows and joins their text.
Transcript transcribe(Recogniser& recogniser, const AudioInput& input,
                      const TranscribeOptions& options, const Observer& observer);

}  // namespace harken
