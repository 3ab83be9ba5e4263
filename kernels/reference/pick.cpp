#include <algorithm>
#include <limits>

#include "reference/reference.h"

namespace harken::kernels::reference {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

struct Choice {
  int32_t column = -1;
  double score = -infinity;
};

using Choices = std::vector<Choice>;

double best_score(const Choices& choices) {
  double best = -infinity;
  for (const Choice& choice : choices) best = std::max(best, choice.score);
  return best;
}

double log_sum_exp(const Choices& choices) {
  const double best = best_score(choices);
  double sum = 0;
  for (const Choice& choice : choices) sum += std::exp(choice.score - best);
  return best + std::log(sum);
}

Choices allowed_choices(const Choices& all, const PickRule& rule, const Tensor& masks) {
  if (rule.mask >= 0) check_index("pick", rule.mask, masks.rows());
  Choices first;
  Choices second;
  for (const Choice& choice : all) {
    const int32_t column = choice.column;
    const uint32_t word =
        rule.mask < 0 ? 0 : fetch<uint32_t>(masks, {0, 0, rule.mask, column / 32});
    if (((word >> (column % 32)) & 1U) != 0) continue;
    if (column >= rule.first_begin && column < rule.first_end) first.push_back(choice);
    if (column >= rule.second_begin && column < rule.second_end) second.push_back(choice);
  }
  if (rule.prefer_second != 0 && log_sum_exp(second) > best_score(first)) return second;
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The chosen columns in order, each with its score.
Choices choose(Choices allowed, const PickRule& rule, int k) {
  const bool sampling = rule.temperature > 0;
  const auto merit = [&](const Choice& choice) {
    if (!sampling) return choice.score;
    const double noise = -std::log(-std::log(double{pick_uniform(rule.key, choice.column)}));
    return (choice.score / rule.temperature) + noise;
  };
  const auto end = allowed.begin() + std::min<int64_t>(sampling ? 1 : k, std::ssize(allowed));
  std::partial_sort(allowed.begin(), end, allowed.end(), [&](const Choice& a, const Choice& b) {
    return merit(a) != merit(b) ? merit(a) > merit(b) : a.column < b.column;
  });
  allowed.erase(end, allowed.end());
  return allowed;
}

}  // namespace

void run(const Pick& op) {
  for (int64_t row = 0; row < op.scores.rows(); ++row) {
    const auto rule = fetch<PickRule>(op.rules, {0, 0, row, 0});
    const std::vector<float> scores = values_of(op.scores.select(0, row));
    Choices all;
    if (std::all_of(scores.begin(), scores.end(), [](float score) { return score < infinity; })) {
      for (int32_t column = 0; column < std::ssize(scores); ++column) {
        if (scores[column] > -infinity) all.push_back({column, scores[column]});
      }
    }
    const Choices allowed = allowed_choices(all, rule, op.masks);
    const double total = allowed.empty() ? 0 : log_sum_exp(allowed);
    Choices chosen = choose(allowed, rule, op.k);
    chosen.resize(op.k);
    for (int i = 0; i < op.k; ++i) {
      put(op.out, {0, 0, row, i}, chosen[i].column);
      put(op.out, {0, 0, row, op.k + i}, static_cast<float>(chosen[i].score - total));
    }
    double watched = 0;
    if (rule.watched >= 0 && !all.empty()) {
      check_index("pick", rule.watched, std::ssize(scores));
      watched = std::exp(scores[rule.watched] - log_sum_exp(all));
    }
    put(op.out, {0, 0, row, 2 * op.k}, static_cast<float>(watched));
  }
}

}  // namespace harken::kernels::reference
