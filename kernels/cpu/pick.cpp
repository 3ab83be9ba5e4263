// Chooses columns, a row for each task. Masked scores become minus infinity in a copy of the row,
// and vector scans then skip everything that cannot enter the result.
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "cpu/context.h"

namespace harken::kernels::cpu {

namespace {

constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

struct Range {
  int64_t begin;
  int64_t end;
  float largest = minus_infinity;
  float sum = 0;  // Of e^(score - largest).

  [[nodiscard]] float log_sum() const { return largest + std::log(sum); }
};

struct Choice {
  int32_t column = -1;
  float score = minus_infinity;
};

using Choices = std::array<Choice, max_picks>;

class Row {
 public:
  Row(const FloatKernels& kernels, const float* scores, int64_t columns)
      : kernels_(kernels), scores_(scores), columns_(columns) {}

  [[nodiscard]] Range measure(int64_t begin, int64_t end) const {
    Range range{std::max<int64_t>(begin, 0), std::min(end, columns_)};
    if (range.begin >= range.end) return {0, 0};
    const int64_t count = range.end - range.begin;
    range.largest = kernels_.largest(scores_ + range.begin, count);
    if (range.largest > minus_infinity) {
      range.sum = kernels_.sum_exp(scores_ + range.begin, count, range.largest);
    }
    return range;
  }

  // Ranges must come in rising order, so that the lower column wins a tie.
  void keep_best(const Range& range, int k, Choices& best) const {
    for (int64_t i = next(range.begin, range, best[k - 1].score); i < range.end;
         i = next(i + 1, range, best[k - 1].score)) {
      int place = k - 1;
      for (; place > 0 && best[place - 1].score < scores_[i]; --place)
        best[place] = best[place - 1];
      best[place] = {static_cast<int32_t>(i), scores_[i]};
    }
  }

  [[nodiscard]] Choice sample(const std::array<Range, 2>& ranges, const PickRule& rule) const {
    // The noise lies between -2.9 and 16.7, so scores far below the largest cannot win.
    const float largest = std::max(ranges[0].largest, ranges[1].largest);
    const float least = std::nextafter(largest - 20 * rule.temperature, minus_infinity);
    Choice choice;
    double best = minus_infinity;
    for (const Range& range : ranges) {
      for (int64_t i = next(range.begin, range, least); i < range.end;
           i = next(i + 1, range, least)) {
        const double uniform = pick_uniform(rule.key, static_cast<uint32_t>(i));
        const double noisy = double{scores_[i]} / rule.temperature - std::log(-std::log(uniform));
        if (noisy > best) {
          best = noisy;
          choice = {static_cast<int32_t>(i), scores_[i]};
        }
      }
    }
    return choice;
  }

 private:
  [[nodiscard]] int64_t next(int64_t from, const Range& range, float threshold) const {
    return from + kernels_.find_above(scores_ + from, range.end - from, threshold);
  }

  const FloatKernels& kernels_;
  const float* scores_;
  int64_t columns_;
};

void apply_mask(const uint32_t* mask, int64_t columns, float* scores) {
  for (int64_t word = 0; word < ceil_div(columns, 32); ++word) {
    for (uint32_t bits = mask[word]; bits != 0; bits &= bits - 1) {
      scores[word * 32 + std::countr_zero(bits)] = minus_infinity;
    }
  }
}

// The chosen columns with their log-probabilities.
Choices choose(const Row& row, const PickRule& rule, int k) {
  std::array ranges{row.measure(rule.first_begin, rule.first_end),
                    row.measure(rule.second_begin, rule.second_end)};
  if (rule.prefer_second != 0 && ranges[1].log_sum() > ranges[0].largest) ranges[0] = {0, 0};
  if (ranges[1].begin < ranges[0].begin) std::swap(ranges[0], ranges[1]);
  const float largest = std::max(ranges[0].largest, ranges[1].largest);
  Choices choices;
  if (largest == minus_infinity) return choices;
  float sum = 0;
  for (const Range& range : ranges) {
    sum += range.sum * std::exp(range.largest - largest);
    if (rule.temperature <= 0) row.keep_best(range, k, choices);
  }
  if (rule.temperature > 0) choices[0] = row.sample(ranges, rule);
  for (int i = 0; i < k; ++i) choices[i].score = (choices[i].score - largest) - std::log(sum);
  return choices;
}

}  // namespace

void execute(const Context& context, const Pick& pick) {
  const FloatKernels& kernels = context.floats;
  const int64_t columns = pick.scores.columns();
  ScratchPlan plan;
  const auto masked = plan.add<float>(round_up(columns, 32));
  context.for_rows(pick.scores.rows(), columns, plan, [&](int64_t row, Worker& worker) {
    const PickRule rule = data_of<PickRule>(pick.rules)[row];
    const auto* scores = reinterpret_cast<const float*>(row_of(pick.scores, row).start);
    const float largest = kernels.largest(scores, columns);
    Choices choices;
    float watched = 0;
    if (largest > minus_infinity) {
      if (rule.watched >= 0) {
        watched =
            std::exp(scores[rule.watched] - largest) / kernels.sum_exp(scores, columns, largest);
      }
      if (rule.mask >= 0) {
        float* copy = masked.in(worker.scratch);
        std::copy_n(scores, columns, copy);
        apply_mask(data_of<uint32_t>(pick.masks) + rule.mask * ceil_div(columns, 32), columns,
                   copy);
        scores = copy;
      }
      choices = choose(Row(kernels, scores, columns), rule, pick.k);
    }
    int32_t* out = data_of<int32_t>(pick.out) + row * pick_result_words(pick.k);
    for (int i = 0; i < pick.k; ++i) {
      out[i] = choices[i].column;
      out[pick.k + i] = std::bit_cast<int32_t>(choices[i].score);
    }
    out[2 * pick.k] = std::bit_cast<int32_t>(watched);
  });
}

}  // namespace harken::kernels::cpu
