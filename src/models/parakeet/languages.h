// Parakeet is told no language and names none, so it is read from the text.
#pragma once

#include "models/parakeet/letters.h"
#include "runtime/heard.h"

namespace harken::parakeet {

// The codes of the 25 that it was trained on. English comes first.
std::vector<std::string> european_languages();
// Those of a checkpoint, by what its vocabulary can spell.
std::vector<std::string> languages_of(const std::vector<std::string>& pieces);

// None for a code that is not one of the 25.
Script script_of_language(std::string_view code);

// The likeliest of the 25, or of `candidates` if there are any, best first.
std::vector<runtime::LanguageGuess> read_language(std::string_view text,
                                                  const std::vector<std::string>& candidates);

}  // namespace harken::parakeet
