// What the web page needs of a recording that a browser may not be able to decode. Each route takes
// the file as its body, and `track`, `channel` and `language` as parameters.
#pragma once

#include "server/service.h"

namespace harken::server {

// A 16-bit WAV file of what a transcription hears.
void serve_sound(Service& service, HttpConnection& connection, const Request& request);
// One byte for each hundredth of a second: the square root of its peak, with 255 for full scale.
void serve_waveform(Service& service, HttpConnection& connection, const Request& request);

}  // namespace harken::server
