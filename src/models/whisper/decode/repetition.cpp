#include "models/whisper/decode/repetition.h"

#include <algorithm>
#include <vector>

namespace harken::whisper {
namespace {

constexpr size_t shortest_loop = 16;  // Tokens.
constexpr size_t fewest_repeats = 3;
constexpr size_t most_real_repeats = 32;
// Fast English is 6 tokens a second. Scripts that take several tokens a character reach 12.
constexpr double most_tokens_a_second = 14;

}  // namespace

std::optional<size_t> find_loop(const SpecialTokens& special, std::span<const int> tokens,
                                double seconds) {
  if (tokens.size() < shortest_loop) return std::nullopt;
  std::vector<size_t> text;  // Where the text tokens are: timestamps differ between repeats.
  text.reserve(tokens.size());
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] < special.end) text.push_back(i);
  }
  const size_t count = text.size();
  for (size_t period = 1; period * fewest_repeats <= count; ++period) {
    size_t first = count - period;
    while (first > 0 && tokens[text[first - 1]] == tokens[text[first - 1 + period]]) --first;
    const size_t length = count - first;
    if (length < std::max(shortest_loop, period * fewest_repeats)) continue;

    double began = 0;
    for (const int token : tokens.first(text[first])) {
      if (token >= special.first_timestamp) {
        began = (token - special.first_timestamp) * timestamp_seconds;
      }
    }
    if (length > period * most_real_repeats ||
        static_cast<double>(length) > (seconds - began) * most_tokens_a_second) {
      return text[first + period - 1] + 1;
    }
  }
  return std::nullopt;
}

}  // namespace harken::whisper
