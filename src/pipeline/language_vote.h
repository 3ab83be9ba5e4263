#pragma once

#include <map>
#include <string>

#include "decode/recogniser.h"

namespace harken {

// Settles a recording's language from the guesses for its windows, weighted by their speech.
class LanguageVote {
 public:
  void add(const WindowResult& result, double speech_seconds);
  // Whether there is enough to go on.
  [[nodiscard]] bool settled() const;
  [[nodiscard]] LanguageGuess winner() const;  // Has no code before any speech.

 private:
  std::map<std::string, double> weights_;
  double seconds_ = 0;
  int windows_ = 0;
};

}  // namespace harken
