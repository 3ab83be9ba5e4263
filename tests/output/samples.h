#pragma once

#include <sstream>
#include <string>
#include <vector>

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

using Texts = std::vector<std::string>;

inline std::vector<Cue> shape(const Transcript& transcript, const SubtitleOptions& options = {}) {
  SubtitleShaper shaper(options);
  std::vector<Cue> cues;
  for (const Segment& segment : transcript.segments) {
    for (const Cue& cue : shaper.add(segment)) cues.push_back(cue);
  }
  for (const Cue& cue : shaper.finish(transcript.duration)) cues.push_back(cue);
  return cues;
}

inline std::string text_of(const std::vector<CueWord>& line) {
  std::string text;
  for (const CueWord& word : line)
    text += (word.space_before && !text.empty() ? " " : "") + word.text;
  return text;
}

// Lines are joined by "|".
inline Texts texts_of(const std::vector<Cue>& cues) {
  Texts texts;
  for (const Cue& cue : cues) {
    std::string text;
    for (const auto& line : cue.lines) text += (text.empty() ? "" : "|") + text_of(line);
    texts.push_back(text);
  }
  return texts;
}

}  // namespace harken
