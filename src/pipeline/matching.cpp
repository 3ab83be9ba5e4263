// An edit distance with two kinds of gap. A letter that is wrong, missing or extra costs a little.
// A passage of any length costs only its two edges, which are cheap between sentences, so unrelated
// text is passed over rather than forced together.
//
// Only a band around the anchors' course is computed, in blocks that end where the texts plainly
// agree. Time is therefore linear, and the table's memory is that of one block.
#include "pipeline/matching.h"

#include <algorithm>
#include <array>
#include <span>

#include "pipeline/anchors.h"

namespace harken::pipeline {
namespace {

// Checked with bench/align.py on Whisper tiny and base. Unrelated English scores below zero.
constexpr int same_score = 3;
constexpr int slip_cost = 2;
constexpr int word_end_score = 1;  // Of a pair that ends a word on both sides. It breaks ties.
constexpr std::array written_edge_cost{1000, 8, 1};  // By Boundary.
constexpr std::array heard_edge_cost{1000, 2, 0};

constexpr int reach = 128;  // Letters of each text on both sides of the course.
constexpr int least_block = 2048;
constexpr int most_block = 32768;
constexpr int impossible = -(1 << 30);

// A number that is written out on one side says nothing either way.
int score_of(char32_t written, char32_t heard) {
  if (written == heard) return same_score;
  return is_digit(written) != is_digit(heard) ? 0 : -slip_cost;
}

// How a cell was reached, with two flags for the passages that run through it.
enum Step : uint8_t {
  pair,
  extra_written,
  extra_heard,
  written_passage,
  heard_passage,
  step_mask = 7,
  written_goes_on = 8,
  heard_goes_on = 16
};

// For each written position, the heard one on straight lines between the anchors.
std::vector<int> course_through(std::span<const Anchor> anchors, Anchor end) {
  std::vector<int> course(end.written + 1, end.heard);
  Anchor from;
  for (size_t index = 0; index <= anchors.size(); ++index) {
    const Anchor to = index < anchors.size() ? anchors[index] : end;
    for (int at = from.written; at < to.written; ++at) {
      course[at] = from.heard + static_cast<int>(int64_t{to.heard - from.heard} *
                                                 (at - from.written) / (to.written - from.written));
    }
    from = to;
  }
  return course;
}

class Block {
 public:
  Block(const Letters& written, const Letters& heard, std::span<const int> course, Anchor from,
        Anchor to)
      : written_(written), heard_(heard), from_(from), to_(to) {
    size_t cells = 0;
    for (int at = from.written; at <= to.written; ++at) {
      const int first = at - reach <= from.written ? 0 : course[at - reach] - reach;
      const int last = at + reach >= to.written ? to.heard : course[at + reach] + reach;
      rows_.push_back(
          {std::clamp(first, from.heard, to.heard), std::clamp(last, from.heard, to.heard), cells});
      cells += rows_.back().last - rows_.back().first + 1;
    }
    steps_.resize(cells);
  }

  void solve(std::span<int> partners) {
    std::vector<int> best(to_.heard - from_.heard + 1, impossible);
    std::vector<int> in_written(best.size(), impossible);
    for (int at = from_.written; at <= to_.written; ++at) fill_row(at, best, in_written);
    trace(partners);
  }

 private:
  struct Row {
    int first;  // Heard positions.
    int last;
    size_t offset;
  };

  // Both arrays hold the row before, and take this one. `in_written` has the best scores inside a
  // written passage that is being passed over.
  void fill_row(int at, std::span<int> best, std::span<int> in_written) {
    const bool top = at == from_.written;
    const Row& row = rows_[at - from_.written];
    const auto edge_at = [this](int position) {
      return written_edge_cost[static_cast<size_t>(written_.before[position])];
    };
    const int edge = edge_at(at);
    const int edge_above = top ? 0 : edge_at(at - 1);
    const char32_t letter = top ? 0 : written_.codes[at - 1];
    const bool has_corner = !top && rows_[at - from_.written - 1].first < row.first;
    int diagonal = has_corner ? best[row.first - 1 - from_.heard] : impossible;
    int left = impossible;
    int edge_left = 0;
    int in_heard = impossible;
    for (int column = row.first; column <= row.last; ++column) {
      const int index = column - from_.heard;
      const int above = best[index];
      const int edge_here = heard_edge_cost[static_cast<size_t>(heard_.before[column])];
      const int written_opened = above - edge_above;
      const int heard_opened = left - edge - edge_left;
      const int flags = (in_written[index] >= written_opened ? written_goes_on : 0) |
                        (in_heard >= heard_opened ? heard_goes_on : 0);
      in_written[index] = std::max(in_written[index], written_opened);
      in_heard = std::max(in_heard, heard_opened);

      int score = top && index == 0 ? 0 : impossible;
      if (!top && index > 0) {
        const bool ends_words =
            written_.before[at] != Boundary::none && heard_.before[column] != Boundary::none;
        score = diagonal + score_of(letter, heard_.codes[column - 1]) +
                (ends_words ? word_end_score : 0);
      }
      int step = pair;
      const auto offer = [&](int other, Step way) {
        step = other > score ? way : step;
        score = std::max(score, other);
      };
      offer(above - slip_cost, extra_written);
      offer(left - slip_cost, extra_heard);
      offer(in_written[index] - edge, written_passage);
      offer(in_heard - edge_here, heard_passage);
      steps_[row.offset + column - row.first] = static_cast<uint8_t>(step | flags);
      diagonal = above;
      left = best[index] = score;
      edge_left = edge_here;
    }
  }

  void trace(std::span<int> partners) const {
    Anchor at = to_;
    const auto cell = [&] {
      const Row& row = rows_[at.written - from_.written];
      return steps_[row.offset + at.heard - row.first];
    };
    const auto pass_over = [&](int& position, Step goes_on) {
      for (bool more = true; more; --position) more = (cell() & goes_on) != 0;
    };
    while (at.written > from_.written && at.heard > from_.heard) {
      const int step = cell() & step_mask;
      if (step == pair) partners[--at.written] = --at.heard;
      if (step == extra_written) --at.written;
      if (step == extra_heard) --at.heard;
      if (step == written_passage) pass_over(at.written, written_goes_on);
      if (step == heard_passage) pass_over(at.heard, heard_goes_on);
    }
  }

  const Letters& written_;
  const Letters& heard_;
  Anchor from_;
  Anchor to_;
  std::vector<Row> rows_;
  std::vector<uint8_t> steps_;
};

// Whether the anchor is in the middle of a long run of the same letters.
bool is_firm(const Letters& written, const Letters& heard, Anchor anchor) {
  constexpr int side = 2 * anchor_letters;
  return std::min(anchor.written, anchor.heard) >= side &&
         written.codes.compare(anchor.written - side, size_t{2} * side, heard.codes,
                               anchor.heard - side, size_t{2} * side) == 0;
}

}  // namespace

std::vector<int> pair_letters(const Letters& written, const Letters& heard) {
  const std::vector<Anchor> anchors = find_anchors(written, heard);
  const Anchor end{written.size(), heard.size()};
  const std::vector<int> course = course_through(anchors, end);
  std::vector<int> partners(written.size(), unpaired);
  Anchor from;
  const auto solve_until = [&](Anchor to) {
    while (from.written < to.written) {
      const int cut = from.written + most_block;
      const Anchor next = cut < to.written ? Anchor{cut, course[cut]} : to;
      Block(written, heard, course, from, next).solve(partners);
      from = next;
    }
  };
  for (const Anchor anchor : anchors) {
    if (anchor.written - from.written >= least_block && is_firm(written, heard, anchor))
      solve_until(anchor);
  }
  solve_until(end);
  return partners;
}

}  // namespace harken::pipeline
