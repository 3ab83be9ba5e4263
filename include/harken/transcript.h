#pragma once

#include <string>
#include <vector>

namespace harken {

// Times are seconds on the recording's own clock. All text is valid UTF-8 of whole characters.

struct TimedToken {
  int id = 0;
  std::string bytes;  // Unlike other text, they may be part of a character.
  double start = 0;   // As aligned, which may be a little outside its word.
  double end = 0;
  double probability = 0;
};

struct Word {
  std::string word;  // With its leading space, where the language has one, and its punctuation.
  double start = 0;
  double end = 0;
  double probability = 0;
  std::vector<TimedToken> tokens;  // Only with TranscribeOptions::token_timestamps. Never saved.
};

struct Segment {
  int id = 0;
  int seek = 0;  // The start of its window, in hundredths of a second.
  double start = 0;
  double end = 0;
  std::string text;  // With its leading space. Its words, when present, join to exactly this.
  std::vector<int> tokens;
  double temperature = 0;
  double avg_logprob = 0;
  double compression_ratio = 0;
  double no_speech_prob = 0;
  std::vector<Word> words;
  std::string language;  // Set when the language may change within the recording.
  std::string speaker;   // Set when speakers are labelled; their segments may overlap in time.
  // Of a cue that was read from subtitles: its text with its line breaks and tags, and WebVTT's
  // settings. Subtitles repeat both for as long as `text` says the same.
  std::string markup;
  std::string placement;
  // Part of a script that `align` did not hear. Subtitles leave it out if it has no length.
  bool unspoken = false;
};

// A stretch in which one person speaks, whether or not its words were made out.
struct SpeakerTurn {
  double start = 0;
  double end = 0;
  std::string speaker;
};

struct Transcript {
  std::string language;  // A code; empty when nothing was spoken.
  double language_probability = 0;
  double duration = 0;
  std::vector<Segment> segments;      // In order of their starts.
  std::vector<std::string> warnings;  // Reasons for doubt: damaged audio, skipped stretches.
  // A whole recording within the input could not be read, and a warning names it. The input must
  // not be counted as done.
  bool incomplete = false;
  std::string model;  // The name of the one that wrote the text, or of both with "+" between them.
  // With speakers by voice, in order of their starts. They overlap where people do.
  std::vector<SpeakerTurn> turns;

  [[nodiscard]] std::string text() const {
    std::string joined;
    for (const Segment& segment : segments) joined += segment.text;
    return joined;
  }
};

}  // namespace harken
