// What happens to a window's samples before the spectrum.
#pragma once

#include <vector>

namespace harken::parakeet {

// Takes digital silence out, and applies the filter that the model was trained behind. The features
// are standardised over the window, so frames far below any room's noise squeeze the speech, and
// the model then often writes nothing. With `shifted`, the first 40 ms go too: where the model
// passes over speech, that depends on how the frames fall.
//
// Gives the hop that each remaining one came from.
std::vector<int> prepare(std::vector<float>& samples, bool shifted);

}  // namespace harken::parakeet
