#include "models/whisper/decode/grammar.h"

#include <algorithm>

namespace harken::whisper {
namespace {

constexpr int usual_mask = 0;
constexpr int first_token_mask = 1;
constexpr int timestamp_count = 1501;
constexpr int latest_first_timestamp = 50;  // One second.

}  // namespace

std::vector<std::vector<int>> token_masks(const ModelConfig& config) {
  std::vector<std::vector<int>> masks(2, config.suppressed);
  masks[first_token_mask].insert(masks[first_token_mask].end(), config.suppressed_first.begin(),
                                 config.suppressed_first.end());
  return masks;
}

kernels::PickRule next_rule(const SpecialTokens& special, std::span<const int> tokens,
                            bool timestamps) {
  kernels::PickRule rule{.mask = tokens.empty() ? first_token_mask : usual_mask,
                         .first_end = special.end + 1};
  if (!timestamps) return rule;

  rule.prefer_second = 1;
  rule.second_begin = special.first_timestamp;
  rule.second_end = special.first_timestamp + timestamp_count;
  if (tokens.empty()) {
    rule.first_end = 0;
    rule.second_end = special.first_timestamp + latest_first_timestamp + 1;
    return rule;
  }

  const auto is_time = [&](int token) { return token >= special.first_timestamp; };
  const auto latest = std::find_if(tokens.rbegin(), tokens.rend(), is_time);
  if (latest == tokens.rend()) return rule;
  if (latest != tokens.rbegin()) {
    rule.second_begin = *latest + 1;  // Inside a segment.
  } else if (tokens.size() == 1 || is_time(tokens[tokens.size() - 2])) {
    rule.second_begin = rule.second_end;  // A segment has just opened, so text follows.
  } else {
    rule.first_begin = special.end;  // One has just closed: the next opens, or the window ends.
    rule.second_begin = *latest;
  }
  return rule;
}

}  // namespace harken::whisper
