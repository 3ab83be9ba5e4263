#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "harken/kernels/pick.h"
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

std::vector<int32_t> words_of(const std::vector<PickRule>& rules) {
  std::vector<int32_t> words(rules.size() * pick_rule_words);
  std::memcpy(words.data(), rules.data(), words.size() * sizeof(int32_t));
  return words;
}

// Mask 0 is random and mask 1 forbids everything.
Tensor two_masks(Rig& rig, int64_t columns) {
  const int64_t width = (columns + 31) / 32;
  std::vector<int32_t> words(2 * width, -1);
  for (int64_t i = 0; i < width; ++i) words[i] = static_cast<int32_t>(rig.random.bits());
  return rig.words(words).reshaped({2, width});
}

// On the replay each row has its neighbour's rule.
void pick(Rig& rig, const Tensor& scores, std::vector<PickRule> rules, int k) {
  const int64_t rows = scores.rows();
  const Tensor words = rig.words(words_of(rules));
  std::rotate(rules.begin(), rules.begin() + 1, rules.end());
  rig.change_for_replay(words, words_of(rules));
  // It starts as neither a column nor -1.
  const Tensor out = rig.words(std::vector<int32_t>(rows * pick_result_words(k), 1 << 30))
                         .reshaped({rows, pick_result_words(k)});
  rig.program.pick(scores, words.reshaped({rows, pick_rule_words}),
                   two_masks(rig, scores.columns()), k, out);
  Tensor floats = out;
  floats.type = f32;
  rig.expect(out.slice(1, 0, k), {});
  rig.expect(floats.slice(1, k, k), {16, scores.columns()});
  // A probability's error is relative, and grows with its exponent as if with more terms.
  rig.expect(floats.slice(1, 2 * k, 1), {1e-12, scores.columns() + 4096});
}

std::vector<PickRule> varied_rules(int32_t columns) {
  const int32_t split = columns - (columns / 30) - 1;
  const PickRule all{.first_end = columns, .watched = columns - 1};
  const PickRule both{
      .mask = 0, .first_end = split, .second_begin = split, .second_end = columns, .watched = 0};
  PickRule preferring = both;
  preferring.prefer_second = 1;
  PickRule narrow = preferring;
  narrow.second_begin = columns - 1;
  PickRule sampling = both;
  sampling.temperature = 0.8F;
  sampling.key = 0xdeadbeefU;
  PickRule hot = preferring;
  hot.temperature = 5;
  hot.key = 7;
  return {all,
          both,
          preferring,
          narrow,
          sampling,
          hot,
          {.mask = 1, .first_end = columns, .watched = columns / 2},
          {.first_begin = columns / 2, .first_end = std::min(columns, (columns / 2) + 2)},
          {.second_begin = split, .second_end = columns, .prefer_second = 1},
          {.first_end = columns, .prefer_second = 1},
          {.first_begin = split, .first_end = columns, .second_end = split / 2},
          {}};
}

void pick_varied(Rig& rig, int32_t columns, int k, int repeats, const Layout& layout) {
  std::vector<PickRule> rules;
  for (int i = 0; i < repeats; ++i) {
    for (const PickRule& rule : varied_rules(columns)) rules.push_back(rule);
  }
  pick(rig, rig.input({std::ssize(rules), columns}, layout, {8}), rules, k);
}

void pick_among_ties(Rig& rig) {
  const Tensor scores = rig.output({3, 3001});
  rig.fill(scores, [&](int64_t) { return std::round(2 * rig.random.unit()); });
  pick(rig, scores,
       {{.first_end = 3001},
        {.mask = 0, .first_begin = 700, .first_end = 3001},
        {.first_begin = 2000, .first_end = 3001, .second_end = 9}},
       7);
}

// The best columns lie together, or a work-group's width apart, where one thread meets them all.
void pick_from_clusters(Rig& rig) {
  const Tensor scores = rig.input({3, 17000});
  const std::array<int64_t, 3> spacings{1, 256, 1024};
  for (int64_t row = 0; row < 3; ++row) {
    const Tensor best =
        scores.select(0, row).slice(0, 5, 16 * spacings[row]).reshaped({16, spacings[row]});
    rig.fill(best.select(1, 0), [&](int64_t) { return 5 + rig.random.unit(); });
  }
  pick(rig, scores, std::vector<PickRule>(3, {.first_end = 17000}), 16);
}

void pick_from_extremes(Rig& rig) {
  const Tensor scores = rig.input({5, 1031}, {}, {8});
  const auto at = [&](int64_t row, int64_t first, int64_t count) {
    return scores.select(0, row).slice(0, first, count);
  };
  rig.fill(at(0, 1030, 1), std::numeric_limits<float>::quiet_NaN());
  rig.fill(at(1, 517, 1), infinity);
  rig.fill(at(2, 0, 600), -infinity);
  // What is allowed lies so far below what is not that its probabilities underflow.
  rig.fill(at(3, 1020, 1), 300);
  rig.fill(at(4, 0, 1031), [&](int64_t) { return rig.random.unit() - 100; });
  pick(rig, scores, std::vector<PickRule>(5, {.first_end = 1000}), 3);
}

}  // namespace

void add_pick_cases(Table& table) {
  const auto add = [&](const char* name, int32_t columns, int k, int repeats,
                       const Layout& layout = {}) {
    table.add({"pick", name, [=](Rig& rig) { pick_varied(rig, columns, k, repeats, layout); }});
  };
  add("one_column", 1, 1, 1);
  add("fewer_than_k", 5, 16, 1);
  add("primes", 1031, 6, 2, {.offset = 3, .gap = 5});
  add("vocabulary", 51866, 1, 1);
  table.add({"pick", "two_rows", [](Rig& rig) {
               const std::vector<PickRule> rules = varied_rules(301);
               pick(rig, rig.input({2, 301}, {}, {8}), {rules[2], rules[4]}, 2);
             }});
  table.add({"pick", "ties", pick_among_ties});
  table.add({"pick", "clusters", pick_from_clusters});
  table.add({"pick", "extremes", pick_from_extremes});
  if (table.large) add("large_beams", 51866, 6, 14);
}

}  // namespace harken::kernels::testing
