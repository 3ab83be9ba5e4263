#include "pipeline/languages.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harken/languages.h"

namespace harken::pipeline {
namespace {

constexpr double more_than_a_guess = 0.7;

std::string name_of(const std::string& code) {
  std::string name(language_name(code));
  if (!name.empty()) name[0] -= 'a' - 'A';
  return name;
}

}  // namespace

double probability_of(const std::string& code, const runtime::Heard& heard) {
  const auto guess = std::ranges::find(heard.guesses, code, &runtime::LanguageGuess::code);
  if (guess != heard.guesses.end()) return guess->probability;
  return std::min(heard.guesses.back().probability, 1 - heard.guesses.front().probability);
}

bool is_sure_of_language(const runtime::Heard& heard, double speech_seconds) {
  constexpr double sure = 0.9, least_speech = 1.5;
  return !heard.guesses.empty() && heard.guesses[0].probability >= sure && !heard.quality.silent &&
         speech_seconds >= least_speech;
}

// Doubt is spread over many languages, but one that is also spoken stands out from the rest, even
// when it is far behind the first.
bool may_be_mixed(const runtime::Heard& heard) {
  constexpr double faintest = 0.0008, plain = 0.2, lead = 5;
  if (heard.guesses.size() < 2) return false;
  const double third = heard.guesses.size() > 2 ? heard.guesses[2].probability : faintest;
  return heard.guesses[1].probability >= std::clamp(lead * third, faintest, plain);
}

bool beats_expected(const runtime::Heard& detected, const runtime::Heard& expected) {
  // The text's gain in mean log-probability, and the detection's odds, must outweigh the margin.
  constexpr double odds_weight = 0.1, margin = 0.4;
  const double odds = std::log(detected.guesses[0].probability /
                               std::max(probability_of(expected.language, detected), 1e-4));
  const double gain = detected.quality.avg_logprob - expected.quality.avg_logprob;
  return !detected.quality.doubtful && !detected.quality.silent &&
         gain + (odds_weight * odds) > margin;
}

std::string other_language_warning(const std::string& spoken, const std::string& named) {
  return fmt::format("the speech seems to be in {} rather than {}", name_of(spoken),
                     name_of(named));
}

void LanguageVote::add(const std::vector<runtime::LanguageGuess>& guesses, double speech_seconds) {
  if (guesses.empty()) return;
  ++windows_;
  const double weight = std::max(speech_seconds, 0.1);
  seconds_ += weight;
  for (const auto& [code, probability] : guesses) weights_[code] += weight * probability;
  if (guesses[0].probability >= more_than_a_guess) confirmed_.insert(guesses[0].code);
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

std::optional<double> LanguageVote::share_of(const std::string& code) const {
  const auto found = weights_.find(code);
  return found == weights_.end() ? std::nullopt : std::optional(found->second / seconds_);
}

std::string LanguageVote::doubt() const {
  const auto [code, probability] = winner();
  if (code.empty() || confirmed_.contains(code)) return {};
  return fmt::format("the language, {}, is a guess ({:.0f}% likely); name it if you know it",
                     name_of(code), 100 * probability);
}

}  // namespace harken::pipeline
