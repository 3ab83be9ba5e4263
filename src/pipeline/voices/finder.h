#pragma once

#include <functional>

#include "audio/speech_detector.h"
#include "harken/transcript.h"
#include "runtime/voices.h"

namespace harken::pipeline::voices {

struct Found {
  std::vector<SpeakerTurn> turns;
  std::vector<std::string> warnings;
};

// Reads the recording and the known speakers' samples, and says who speaks when.
struct Finder {
  runtime::VoiceNetworks& networks;
  audio::MakeDetector make_detector;
  const TranscribeOptions& options;
  std::string language;          // The code by which a track is chosen.
  std::function<void()> attend;  // Called many times a second. It gives up by throwing.

  [[nodiscard]] Found find(const AudioInput& input) const;
};

}  // namespace harken::pipeline::voices
