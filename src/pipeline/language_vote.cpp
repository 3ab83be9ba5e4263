#include "pipeline/language_vote.h"

#include <algorithm>

namespace harken::pipeline {

void LanguageVote::add(const runtime::Heard& heard, double speech_seconds) {
  ++windows_;
  const double weight = std::max(speech_seconds, 0.1) * (heard.quality.silent ? 0.01 : 1);
  seconds_ += weight;
  for (const runtime::LanguageGuess& guess : heard.guesses) {
    weights_[guess.code] += weight * guess.probability;
  }
}

bool LanguageVote::settled() const {
  return (seconds_ >= 10 && winner().probability >= 0.8) || seconds_ >= 50 || windows_ >= 6;
}

runtime::LanguageGuess LanguageVote::winner() const {
  runtime::LanguageGuess best;
  for (const auto& [code, weight] : weights_) {
    if (weight / seconds_ > best.probability) best = {code, weight / seconds_};
  }
  return best;
}

}  // namespace harken::pipeline
