#include "transcribe/language_vote.h"

#include <algorithm>

namespace harken {

void LanguageVote::add(const WindowResult& result, double speech_seconds) {
  ++windows_;
  const double weight = std::max(speech_seconds, 0.1) * (result.silent ? 0.01 : 1);
  seconds_ += weight;
  for (const LanguageGuess& guess : result.guesses) {
    weights_[guess.code] += weight * guess.probability;
  }
}

bool LanguageVote::settled() const {
  return (seconds_ >= 10 && winner().probability >= 0.8) || seconds_ >= 50 || windows_ >= 6;
}

LanguageGuess LanguageVote::winner() const {
  LanguageGuess best;
  for (const auto& [code, weight] : weights_) {
    if (weight / seconds_ > best.probability) best = {code, weight / seconds_};
  }
  return best;
}

}  // namespace harken
