#include "models/whisper/decode/grammar.h"

#include <algorithm>
#include <iterator>

namespace harken::whisper {
namespace {

constexpr int usual_mask = 0;
constexpr int first_token_mask = 1;
constexpr int timestamp_count = 1501;
constexpr int latest_first_timestamp = 50;  // One second.
constexpr int models_list = -1;             // In SearchOptions::suppress_tokens.

std::array<std::vector<int>, 2> mask_pair(const ModelConfig& config,
                                          const std::vector<int>& barred) {
  std::array pair{barred, barred};
  std::ranges::copy(config.suppressed_first, std::back_inserter(pair[first_token_mask]));
  return pair;
}

}  // namespace

std::vector<std::vector<int>> token_masks(const ModelConfig& config, int slots) {
  std::vector<std::vector<int>> masks(first_mask_of(slots));
  std::ranges::move(mask_pair(config, config.suppressed), masks.begin());
  return masks;
}

bool has_own_masks(const SearchOptions& options) {
  return options.suppress_tokens.size() != 1 || options.suppress_tokens.front() != models_list;
}

std::array<std::vector<int>, 2> own_masks(const ModelConfig& config, const SpecialTokens& special,
                                          std::span<const int> suppress_tokens) {
  std::vector<int> barred = config.suppressed;
  if (std::ranges::count(suppress_tokens, models_list) == 0) {
    std::erase_if(barred, [&](int token) { return token < special.end; });
  }
  std::ranges::remove_copy(suppress_tokens, std::back_inserter(barred), models_list);
  return mask_pair(config, barred);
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
