#pragma once

#include <vector>

#include "decode/recogniser.h"

namespace harken {

// The time at which each row of the scores starts, within the first `seconds` of the window: the
// cheapest rising path through the heads' normalised, smoothed and averaged attention.
std::vector<double> align_rows(const AttentionScores& scores, double seconds);

}  // namespace harken
