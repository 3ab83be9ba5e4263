// What the decoder wrote for one window, and how that becomes timed text.
#pragma once

#include <vector>

#include "models/whisper/decode/alignment.h"
#include "models/whisper/files/tokenizer.h"
#include "runtime/heard.h"

namespace harken::whisper {

struct WindowResult {
  std::string language;
  std::vector<runtime::LanguageGuess> guesses;
  std::vector<int> tokens;      // Text and timestamps, without the end token.
  std::vector<float> logprobs;  // One for each token.
  runtime::Quality quality;
  AttentionScores alignment;
};

// Splits the tokens into phrases at their timestamps, and times each if there is an alignment.
runtime::Heard to_heard(const WindowResult& result, const Tokenizer& tokenizer, double seconds);

}  // namespace harken::whisper
