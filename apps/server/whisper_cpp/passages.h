// Segments as whisper.cpp has them: made of tokens, and split to a length.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harken/transcript.h"
#include "server/whisper_cpp/parameters.h"

namespace harken::whisper_cpp {

// A token, joined with those that complete its last character. Times are in milliseconds.
struct Piece {
  std::string text;
  std::vector<int> ids;
  int64_t start = 0;
  int64_t end = 0;
  double probability = 0;  // Of the first token.
};

struct Passage {
  std::string text;  // On one line, with its leading space.
  int64_t start = 0;
  int64_t end = 0;
  std::string speaker;        // Its channel, from "0"; empty unless speakers are labelled.
  std::vector<Piece> pieces;  // Only where the segment has timed tokens.
};

std::vector<Passage> passages_of(const Segment& segment, const Settings& settings);

}  // namespace harken::whisper_cpp
