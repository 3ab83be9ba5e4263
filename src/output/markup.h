// The text of a cue, as SRT and WebVTT files have it. Each is full of the other's habits, so one
// syntax serves both: the tags that players know, overrides such as {\an8}, and entities. All else
// is text, "<laughs>" and "R&D" included.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harken/subtitles.h"

namespace harken::output {

// What a viewer reads. No line is empty.
std::vector<std::string> plain_lines(std::string_view markup);
// The same on one line.
std::string plain_text(std::string_view markup);

struct Voiced {
  std::string speaker;
  std::string markup;  // Without its <v> tag.
};

// The parts of a cue that <v> tags give to speakers, after any part that none does.
std::vector<Voiced> split_voices(std::string_view markup);

// Whether it opens with "SPEAKER:" as text.
bool shows_speaker(std::string_view markup, const std::string& speaker);
// False once the segment's text has been corrected.
bool has_current_markup(const Segment& segment);

// With the tags that this format has, and text that went through `escape`.
std::string respelled(std::string_view markup, bool vtt,
                      const std::function<std::string(std::string_view)>& escape);
// What follows the times of a WebVTT cue, with a space before each setting.
std::string vtt_settings(const Cue& cue);

}  // namespace harken::output
