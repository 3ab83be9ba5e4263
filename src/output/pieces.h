// Cuts a segment's text wherever a line may break.
#pragma once

#include <vector>

#include "harken/subtitles.h"
#include "output/scripts.h"
#include "output/timing.h"

namespace harken::output {

// What lies after a piece, from the best place for a break to the worst.
enum class Joint { sentence, clause, segment, word, after_article, within_word };

struct Piece : CueWord {
  int columns = 0;
  Joint joint = Joint::word;
  bool right_to_left = false;  // Of its segment.
};

// Pieces are words, or parts of a word that is wider than `max_columns`. They come in batches, so
// that a text of any length takes the same memory. The segment and the finder outlive the cutter.
class PieceCutter {
 public:
  PieceCutter(const Segment& segment, int max_columns, SeamFinder& finder)
      : reader_(segment), max_columns_(max_columns), finder_(finder) {}

  std::vector<Piece> next_batch();
  [[nodiscard]] bool finished() const { return finished_; }

 private:
  [[nodiscard]] size_t end_of_piece(size_t first, std::span<const Seam> seams) const;

  TimedReader reader_;
  int max_columns_;
  SeamFinder& finder_;
  std::vector<Character> characters_;  // Read, and not yet in pieces.
  std::vector<std::pair<double, double>> times_;
  bool started_ = false;
  bool finished_ = false;
};

}  // namespace harken::output
