#pragma once

#include <span>
#include <vector>

#include "pipeline/window.h"

namespace harken::pipeline {

// Whether the last token is a stop that the model doubted, as it does when speech breaks off.
bool ends_in_unsure_stop(std::span<const runtime::Token> tokens);

// Moves the ends of phrases to the ends of sentences. The model's own cuts stay within a sentence
// that is too long for one segment, and in text without punctuation.
std::vector<runtime::Phrase> in_sentences(const Window& window,
                                          const std::vector<runtime::Phrase>& phrases,
                                          bool aligned);

}  // namespace harken::pipeline
