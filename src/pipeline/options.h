#pragma once

#include <string>
#include <string_view>

#include "harken/options.h"
#include "runtime/recogniser.h"

namespace harken::pipeline {

inline constexpr std::string_view many_languages = "multi";

// Whether the model can do all that the options ask.
bool suits(const runtime::Traits& model, const TranscribeOptions& options);

// The codes of a list such as "de,en", which `chosen_language` takes for `many_languages`.
std::vector<std::string> language_candidates(const std::string& language);

// A code that the model knows, `many_languages`, or nothing when it is to be detected.
std::string chosen_language(const runtime::Traits& model, const TranscribeOptions& options);

// Text that sets the writing system of the languages that have more than one.
std::vector<runtime::Primer> primers_for(const std::string& language, Task task, bool prompted);

// Hotwords as a prompt. Left as an open list, they would pass for speech that is already written.
std::string closed_list(std::string_view hotwords);

// The tokens of a prompt or of hotwords, as a user typed them. None for blank text.
std::vector<int> encode_typed(const runtime::Recogniser& recogniser, std::string_view text);

}  // namespace harken::pipeline
