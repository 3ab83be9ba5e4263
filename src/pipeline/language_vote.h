#pragma once

#include <map>
#include <string>

#include "runtime/heard.h"

namespace harken::pipeline {

// Settles a recording's language from the guesses for its windows, weighted by their speech.
class LanguageVote {
 public:
  void add(const runtime::Heard& heard, double speech_seconds);
  // Whether there is enough to go on.
  [[nodiscard]] bool settled() const;
  [[nodiscard]] runtime::LanguageGuess winner() const;  // Has no code before any speech.

 private:
  std::map<std::string, double> weights_;
  double seconds_ = 0;
  int windows_ = 0;
};

}  // namespace harken::pipeline
