// Pairs the letters of a script with those that were heard.
#pragma once

#include <vector>

#include "pipeline/letters.h"

namespace harken::pipeline {

inline constexpr int unpaired = -1;

// For each written letter, the heard letter that stands in its place, or `unpaired`. Pairs only go
// forward. The letters of a pair differ where a word was misheard, but a passage that has no
// counterpart is left out whole.
std::vector<int> pair_letters(const Letters& written, const Letters& heard);

}  // namespace harken::pipeline
