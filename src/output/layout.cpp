#include "output/layout.h"

#include <algorithm>
#include <array>
#include <limits>

#include "output/text.h"

namespace harken::output {
namespace {

constexpr double usual_min_seconds = 0.8;
constexpr double usual_speed = 20;  // Columns a second.

// Costs mean something only relative to one another.
constexpr double cue_cost = 3;
constexpr double line_cost = 30;  // A piece: above all else, so no cue has a needless line.
constexpr double buried_sentence_cost = 4;
constexpr double buried_pause_cost = 10;  // A second, beyond `brief_pause`.
constexpr double brief_pause = 0.3;
constexpr double flash_cost = 25;  // Of a cue with no time at all on screen.
constexpr double fullness_cost = 2;
constexpr double ragged_cost = 14;
constexpr double unreachable = std::numeric_limits<double>::infinity();

double pause_after(std::span<const Piece> pieces, size_t index) {
  return static_cast<double>(pieces[index + 1].start_ms - pieces[index].end_ms) / 1000;
}

double break_cost(std::span<const Piece> pieces, size_t end) {
  static constexpr std::array<double, 6> by_joint{0, 2, 4, 7, 11, 13};
  if (end == pieces.size()) return 0;
  const double relief = std::min(pause_after(pieces, end - 1) / 0.5, 1.0) * 0.7;
  return by_joint[static_cast<size_t>(pieces[end - 1].joint)] * (1 - relief);
}

// The cost of not breaking after a piece.
double buried_cost(std::span<const Piece> pieces, size_t index) {
  return (pieces[index].joint == Joint::sentence ? buried_sentence_cost : 0) +
         buried_pause_cost * std::max(0.0, pause_after(pieces, index) - brief_pause);
}

// Cheapest ways to reach each boundary between pieces.
class Paths {
 public:
  explicit Paths(size_t pieces) : cost_(pieces + 1, unreachable), from_(pieces + 1) {
    cost_[0] = 0;
  }

  void offer(size_t first, size_t end, double cost) {
    if (cost_[first] + cost >= cost_[end]) return;
    cost_[end] = cost_[first] + cost;
    from_[end] = first;
  }

  [[nodiscard]] std::vector<size_t> ends() const {
    std::vector<size_t> ends;
    for (size_t end = from_.size() - 1; end > 0; end = from_[end]) ends.push_back(end);
    std::ranges::reverse(ends);
    return ends;
  }

 private:
  std::vector<double> cost_;
  std::vector<size_t> from_;
};

double square(double value) { return value * value; }

}  // namespace

int64_t Layout::reading_ms(int columns) const {
  return std::max(milliseconds(options.min_seconds.value_or(usual_min_seconds)),
                  milliseconds(columns / options.max_reading_speed.value_or(usual_speed)) + 1);
}

int64_t Layout::required_ms(int columns) const {
  const double reading = options.max_reading_speed ? columns / *options.max_reading_speed : 0;
  return std::max(milliseconds(options.min_seconds.value_or(0)),
                  static_cast<int64_t>(std::ceil(1000 * reading - 1e-6)));
}

std::vector<size_t> Layout::cue_ends(std::span<const Piece> pieces) const {
  const size_t most = options.max_words > 0
                          ? std::min<size_t>(options.max_words, max_pieces_per_cue)
                          : max_pieces_per_cue;
  const double capacity = static_cast<double>(options.max_line_width) * options.max_line_count;
  Paths paths(pieces.size());
  for (size_t first = 0; first < pieces.size(); ++first) {
    int lines = 1;
    int line = indent + pieces[first].columns;
    int columns = line;
    double buried = 0;
    for (size_t end = first + 1;; ++end) {
      double cost = cue_cost + buried + break_cost(pieces, end);
      cost += fullness_cost * square(columns / capacity);
      if (end < pieces.size()) {
        const auto shown = static_cast<double>(pieces[end].start_ms - pieces[first].start_ms);
        cost += flash_cost * std::max(0.0, 1 - shown / static_cast<double>(reading_ms(columns)));
      }
      paths.offer(first, end, cost);

      if (end == pieces.size() || end - first == most) break;
      const Piece& next = pieces[end];
      if (next.end_ms - pieces[first].start_ms > milliseconds(options.max_seconds)) break;
      columns += next.space_before + next.columns;
      line += next.space_before + next.columns;
      if (line > options.max_line_width) {
        if (++lines > options.max_line_count) break;
        line = next.columns;
      }
      buried += buried_cost(pieces, end - 1);
    }
  }
  return paths.ends();
}

std::vector<size_t> Layout::line_ends(std::span<const Piece> pieces) const {
  const double width = options.max_line_width;
  const double extra_line = line_cost * static_cast<double>(pieces.size() + 1);
  Paths paths(pieces.size());
  for (size_t first = 0; first < pieces.size(); ++first) {
    int line = (first == 0 ? indent : 0) + pieces[first].columns;
    for (size_t end = first + 1;; ++end) {
      const double ragged = ragged_cost * square(std::max(0.0, 1 - line / width));
      paths.offer(first, end, extra_line + ragged + break_cost(pieces, end));
      if (end == pieces.size()) break;
      line += pieces[end].space_before + pieces[end].columns;
      if (line > width) break;
    }
  }
  return paths.ends();
}

}  // namespace harken::output
