// The steps before transcription, for callers that want them alone.
#pragma once

#include <atomic>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harken/engine.h"

namespace harken {

// A whole recording in memory, at `sample_rate`.
struct DecodedAudio {
  std::vector<std::vector<float>> channels;
  std::vector<std::string> warnings;
};

// Without `separate_channels` they are mixed into one. `cancel` is as in Observer.
DecodedAudio decode_audio(const AudioInput& input, bool separate_channels = false,
                          const std::atomic<bool>* cancel = nullptr);

inline constexpr int speech_frame_samples = 512;

// The probability of speech in each frame, the last of which may be partial.
std::vector<float> detect_speech(std::span<const float> samples,
                                 const std::atomic<bool>* cancel = nullptr);

// The codes of the few likeliest languages, with their probabilities, best first.
using LanguageGuesses = std::vector<std::pair<std::string, double>>;

// Of the first 30 seconds. It goes ahead of ordinary work.
LanguageGuesses detect_language(const Engine& engine, std::span<const float> samples);

struct Detection {
  LanguageGuesses guesses;
  double duration = 0;  // Of the recording: an estimate, or 0 where it gives none.
};

// The same for a recording, from the start and in the track and channel that `options` choose, and
// among their languages if they list several.
Detection detect_language(const Engine& engine, const AudioInput& input,
                          const TranscribeOptions& options,
                          const std::atomic<bool>* cancel = nullptr);

}  // namespace harken
