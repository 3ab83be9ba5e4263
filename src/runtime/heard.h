// What a recogniser is asked about a window of audio, and what it answers. Times are in seconds
// from the window's first sample.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harken/options.h"

namespace harken::runtime {

// A stretch of time, in seconds.
struct Span {
  double start = 0;
  double end = 0;

  [[nodiscard]] double length() const { return end - start; }
};

// Text in the writing system that is wanted for a language.
struct Primer {
  std::string language;
  std::string text;
};

struct Request {
  std::vector<float> samples;  // At most Traits::longest_window.
  std::string language;        // A code. Empty detects it from this window.
  bool detect_only = false;    // Stops after detecting the language.
  Task task = Task::transcribe;
  std::vector<int> prompt;  // Text that came before, in at most Traits::context_tokens.
  std::vector<int>
      prefix;            // Text that the window is known to start with. It is part of the answer.
  std::string hotwords;  // As typed, for a model that boosts them. Others get them in the prompt.
  SearchOptions search;
  uint64_t key = 0;  // Names the window within its recording, for the random numbers.
  // A model may leave a late phrase for the next window to repeat. One that opens before this time
  // must have text, for a caller whose next window does not overlap.
  double finish_before = 0;
  bool align = false;  // Times each token.
  int length = 0;      // Above zero, exactly so many tokens are decoded, whatever the audio says.
  bool urgent = false;
  bool divisible = false;  // The caller hears again the speech of a phrase that is set aside.
  bool preview = false;    // It is worth no second opinion.
  bool retry =
      false;  // This audio got no text before, so it should not be heard in just the same way.
  std::vector<std::string> candidates;  // If there are any, detection chooses among these codes.
  bool checks_language = false;         // Asks for Heard::guesses although `language` is set.
  bool may_switch = false;              // `language` is only what was spoken before.
  std::vector<Primer> primers;          // The one for the window's language precedes the prompt.
};

struct Token {
  int id = 0;
  std::string bytes;  // They may be part of a character.
  float logprob = 0;
  Span span;  // Only where Heard::aligned.
};

struct Phrase {
  std::vector<Token> tokens;  // Never empty.
  Span span;                  // As the model states it.
  bool closed = false;  // The model said where it ends. Otherwise it runs to the window's end.
  // Tokens without text that the model wrote around it. They are passed on in Segment::tokens.
  std::vector<int> before, after;
  double logprob = 0;      // The mean of all that was written.
  bool garbled = false;    // It may be a language that the model does not know.
  bool set_aside = false;  // Its audio should be heard again by itself.
  std::string language;    // Where the text itself shows it, from a model that is told none.

  [[nodiscard]] size_t written() const { return before.size() + tokens.size() + after.size(); }
};

struct LanguageGuess {
  std::string code;
  double probability = 0;
};

struct Quality {
  double temperature = 0;
  double avg_logprob = 0;
  double compression_ratio = 0;
  double no_speech_prob = 0;
  // The model takes the window for no speech: by the caller's thresholds, and by a looser and a
  // stricter rule of its own.
  bool silent = false, maybe_silent = false, surely_silent = false;
  bool doubtful = false;   // No attempt passed the thresholds.
  bool truncated = false;  // It hit the token limit, or a loop was cut off its end.
};

// The text's size over its size when deflated.
double compression_ratio(std::string_view text);

struct Heard {
  std::string model;  // Set where the recogniser has more than one.
  std::vector<Phrase> phrases;
  bool aligned = false;
  bool left_open = false;  // The model began one more phrase, and left it for the next window.
  std::string language;
  std::vector<LanguageGuess> guesses;  // The likeliest, best first, when it was detected.
  // What the text reads as, from a model that cannot be told a language. It may not be `language`.
  LanguageGuess written;
  // Such a model lets one language seep into the sentences of another, unless it hears them apart.
  bool mixed = false;
  Quality quality;
  std::string warning;  // For the user.
};

}  // namespace harken::runtime
