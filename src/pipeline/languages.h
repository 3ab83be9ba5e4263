// Which language each window is in. Detection alone takes an accent for a language, and names only
// one for a window that holds two.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/heard.h"

namespace harken::pipeline {

// A language that is not among the guesses is at most as likely as the last of them.
double probability_of(const std::string& code, const runtime::Heard& heard);

// Whether the detection can be taken at its word, against what was spoken before.
bool is_sure_of_language(const runtime::Heard& heard, double speech_seconds);

// Whether the detection leaves room for a second language in the same window.
bool may_be_mixed(const runtime::Heard& heard);

// Of two texts for the same audio, whether the one in the detected language beats the one in the
// language that was expected.
bool beats_expected(const runtime::Heard& detected, const runtime::Heard& expected);

// "the speech seems to be in German rather than English"
std::string other_language_warning(const std::string& spoken, const std::string& named);

// The languages of a recording so far, from the guesses for its windows, weighted by their speech.
class LanguageVote {
 public:
  void add(const std::vector<runtime::LanguageGuess>& guesses, double speech_seconds);
  // Whether there is enough to go on.
  [[nodiscard]] bool settled() const;
  [[nodiscard]] runtime::LanguageGuess winner() const;  // Has no code before any speech.
  [[nodiscard]] std::optional<double> share_of(const std::string& code) const;
  // Empty unless no window was sure of the winner.
  [[nodiscard]] std::string doubt() const;

 private:
  std::map<std::string, double> weights_;
  std::set<std::string> confirmed_;
  double seconds_ = 0;
  int windows_ = 0;
};

}  // namespace harken::pipeline
