#pragma once

#include <vector>

#include "harken/subtitles.h"

namespace harken::output {

// What lies after a piece, from the best place for a break to the worst.
enum class Joint { sentence, clause, segment, word, after_article, within_word };

struct Piece : CueWord {
  int columns = 0;
  Joint joint = Joint::word;
};

// Cuts a segment's text wherever a line may break, and more often where a piece would be wider than
// `max_columns`. Pieces take their times from the words that spell them; the rest are interpolated.
std::vector<Piece> cut_into_pieces(const Segment& segment, int max_columns);

}  // namespace harken::output
