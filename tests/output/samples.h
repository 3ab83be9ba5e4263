#pragma once

#include <sstream>
#include <string>

#include "harken/output.h"

namespace harken {

// `text` spoken from `start`, one word every `pace` seconds.
inline Segment spoken(const std::string& text, double start, double pace = 0.35) {
  Segment segment{.start = start, .end = start};
  std::istringstream words(text);
  for (std::string word; words >> word; segment.end += pace) {
    segment.words.push_back({" " + word, segment.end, segment.end + pace, 0.9});
    segment.text += " " + word;
  }
  return segment;
}

inline Segment by(const std::string& speaker, Segment segment) {
  segment.speaker = speaker;
  return segment;
}

inline Transcript transcript_of(std::vector<Segment> segments, double duration = 600) {
  return {.language = "en", .duration = duration, .segments = std::move(segments)};
}

}  // namespace harken
