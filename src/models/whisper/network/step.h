// What goes into one decoder step and what comes out, in host memory.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "harken/kernels/pick.h"

namespace harken::whisper {

struct StepInput {
  // By row.
  std::vector<int32_t> tokens, positions, cells, starts, slots;
  std::vector<int32_t> table;
  // By pick: the rows whose logits are wanted, in rising order, and what they may choose.
  std::vector<int32_t> picked;
  std::vector<kernels::PickRule> rules;
  int choices = 1;  // The most that any pick wants.
  // Masks that change with this step: each one's number, and the tokens that it now bars.
  std::vector<std::pair<int, std::vector<int>>> masks;

  [[nodiscard]] int rows() const { return static_cast<int>(tokens.size()); }
  [[nodiscard]] int picks() const { return static_cast<int>(picked.size()); }

  // Appends the newest tokens of a sequence. `history` has a cell for each of the sequence's
  // positions, those of the new tokens last.
  void add_rows(std::span<const int> fresh, std::span<const int> history, int slot) {
    auto position = static_cast<int32_t>(history.size() - fresh.size());
    for (const int token : fresh) {
      tokens.push_back(token);
      cells.push_back(history[position]);
      positions.push_back(position++);
      starts.push_back(static_cast<int32_t>(table.size()));
      slots.push_back(slot);
    }
    table.insert(table.end(), history.begin(), history.end());
  }

  // Rows that read and write nothing.
  void add_padding(int count) {
    for (auto* list : {&tokens, &positions}) list->insert(list->end(), count, 0);
    for (auto* list : {&cells, &starts, &slots}) list->insert(list->end(), count, -1);
  }

  // Returns the pick's number.
  int add_pick(int row, const kernels::PickRule& rule, int wanted) {
    picked.push_back(row);
    rules.push_back(rule);
    choices = wanted > choices ? wanted : choices;
    return picks() - 1;
  }

  void clear() {
    for (auto* list : {&tokens, &positions, &cells, &starts, &slots, &table, &picked}) {
      list->clear();
    }
    rules.clear();
    masks.clear();
    choices = 1;
  }
};

struct Choice {
  int token = -1;  // Negative when there is none.
  float logprob = 0;
};

struct StepOutput {
  int choices = 1;
  std::vector<int32_t> words;  // Rows as in harken/kernels/pick.h.
  std::vector<int32_t> rows;   // Each pick's row of `words`.

  [[nodiscard]] Choice choice(int pick, int rank) const {
    return {word(pick, rank), std::bit_cast<float>(word(pick, choices + rank))};
  }
  [[nodiscard]] float watched(int pick) const {
    return std::bit_cast<float>(word(pick, 2 * choices));
  }

 private:
  [[nodiscard]] int32_t word(int pick, int index) const {
    return words[(rows[pick] * kernels::pick_result_words(choices)) + index];
  }
};

}  // namespace harken::whisper
