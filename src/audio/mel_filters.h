#pragma once

#include <vector>

namespace harken::audio {

// Triangles of unit area, evenly spaced on Slaney's mel scale up to half the sample rate, as
// [bins, frame_length / 2 + 1].
std::vector<float> mel_filters(int bins, int frame_length);

}  // namespace harken::audio
