// The two sides of an alignment as words, and what became of each.
#pragma once

#include <string_view>
#include <vector>

#include "harken/transcript.h"
#include "pipeline/matching.h"

namespace harken::pipeline {

// What the recogniser heard. It points into its transcript.
struct Speech {
  struct Word {
    std::string_view text;
    double start = 0;
    double end = 0;
    const Segment* segment = nullptr;
    bool scripted = false;  // A word of the script stands for it.
  };

  explicit Speech(const Transcript& heard);

  std::vector<Word> words;
  Letters letters;
};

// It points into its transcript too.
struct Script {
  enum class Fate {
    paired,  // It has letters of the speech, which may spell another word.
    fitted,  // It has none, but its sentence was spoken, so it goes between its neighbours.
    unspoken,
    aside,  // It has none, and was not expected to: "[laughs]", or "ANNA:" before her line.
  };

  struct Word {
    std::string_view text;
    int segment = 0;
    int sentence = 0;
    Fate fate = Fate::fitted;
    int first = unpaired;  // Letters of the speech.
    int last = unpaired;
    double agreement = 0;  // The share of its letters that were heard.
    double start = 0;
    double end = 0;
  };

  explicit Script(const Transcript& script);

  // The end of the run of words from `first` that `alike` holds for.
  template <typename Test>
  [[nodiscard]] int run_end(int first, Test alike) const {
    while (first < std::ssize(words) && alike(words[first])) ++first;
    return first;
  }

  std::vector<Word> words;  // Until they are placed, all are `fitted` or `aside`.
  Letters letters;
};

// Decides each word's fate and times. Starts only rise.
void place_words(Script& script, Speech& speech, double duration);

}  // namespace harken::pipeline
