#pragma once

#include <string>
#include <string_view>

#include "harken/options.h"
#include "runtime/recogniser.h"

namespace harken::pipeline {

inline constexpr std::string_view many_languages = "multi";

// A code that the model knows, `many_languages`, or nothing when it is to be detected.
std::string chosen_language(const runtime::Traits& model, const TranscribeOptions& options);

// Without a byte-order mark or outer spaces, and with each run of white space as one space.
std::string tidy_text(std::string_view text);

}  // namespace harken::pipeline
