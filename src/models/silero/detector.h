#pragma once

#include "audio/speech_detector.h"

namespace harken::silero {

// Silero VAD behind a gain control, since by itself it misses quiet speech.
std::unique_ptr<audio::SpeechDetector> make_detector();

}  // namespace harken::silero
