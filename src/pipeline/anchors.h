// A rough course through two long texts, from the phrases that they share.
#pragma once

#include <vector>

#include "pipeline/letters.h"

namespace harken::pipeline {

inline constexpr int anchor_letters = 12;

// Where the same `anchor_letters` letters start a word in both texts.
struct Anchor {
  int written = 0;
  int heard = 0;
};

// The longest chain of anchors that goes forward in both. A phrase that is also said elsewhere, as
// in a trailer or a chorus, does not lead it astray, since following that would lose more anchors.
std::vector<Anchor> find_anchors(const Letters& written, const Letters& heard);

}  // namespace harken::pipeline
