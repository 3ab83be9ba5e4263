// These take UTF-8, and give the segments in the file's order.
#pragma once

#include <string_view>

#include "harken/transcript.h"

namespace harken::output {

Transcript read_json(std::string_view text);

// Whether the text has WebVTT's heading, or a line with the times of a cue.
bool holds_cues(std::string_view text);
Transcript read_cues(std::string_view text);

// Takes the first line off `text`. Lines end as on any system, or as in a file that went from one
// to another twice.
std::string_view take_line(std::string_view& text);

}  // namespace harken::output
