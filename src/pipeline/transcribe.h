#pragma once

#include "audio/speech_detector.h"
#include "harken/engine.h"
#include "runtime/recogniser.h"

namespace harken::pipeline {

// What Engine::check does.
void check_options(const runtime::Traits& model, const TranscribeOptions& options);

// What Engine::transcribe does: reads the input, cuts it into windows and joins their text.
Transcript transcribe(runtime::Recogniser& recogniser, audio::MakeDetector make_detector,
                      const AudioInput& input, const TranscribeOptions& options,
                      const Observer& observer);

}  // namespace harken::pipeline
