#pragma once

#include "pipeline/transcribe.h"
#include "runtime/voices.h"

namespace harken::pipeline {

// As `transcribe`, with each segment labelled by its speaker's voice.
Transcript transcribe_with_voices(runtime::Recogniser& recogniser, runtime::VoiceNetworks& networks,
                                  audio::MakeDetector make_detector, const AudioInput& input,
                                  const TranscribeOptions& options, const Observer& observer);

}  // namespace harken::pipeline
