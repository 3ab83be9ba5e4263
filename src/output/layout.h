// Chooses where cues and lines break, by least total cost.
#pragma once

#include <span>
#include <vector>

#include "output/pieces.h"

namespace harken::output {

inline constexpr size_t max_pieces_per_cue = 100;

struct Layout {
  SubtitleOptions options;
  int indent = 0;  // Columns that a speaker's name takes from each cue's first line.

  // The index after each cue's last piece.
  [[nodiscard]] std::vector<size_t> cue_ends(std::span<const Piece> pieces) const;
  // The index after each line's last piece, for the pieces of one cue.
  [[nodiscard]] std::vector<size_t> line_ends(std::span<const Piece> pieces) const;
  // How long a cue of this many columns should stay on screen.
  [[nodiscard]] int64_t reading_ms(int columns) const;
  // How long it must, by the rules that were asked for.
  [[nodiscard]] int64_t required_ms(int columns) const;
};

}  // namespace harken::output
