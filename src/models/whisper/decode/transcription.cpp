#include "models/whisper/decode/transcription.h"

#include <algorithm>
#include <utility>

namespace harken::whisper {

runtime::Heard to_heard(const WindowResult& result, const Tokenizer& tokenizer, double seconds) {
  const int first_timestamp = tokenizer.special().first_timestamp;
  const std::vector<int>& ids = result.tokens;
  runtime::Heard heard{.aligned = result.alignment.rows > 1,
                       .left_open = ids.size() > 2 && ids.end()[-2] >= first_timestamp,
                       .language = result.language,
                       .guesses = result.guesses,
                       .quality = result.quality};
  // The usual no-speech rule fails on brief sounds: it lets a fairly likely "You" through for a
  // note, and drops a lone word. These two let a speech detector tip the balance either way.
  runtime::Quality& quality = heard.quality;
  quality.maybe_silent = quality.no_speech_prob > 0.6 && quality.avg_logprob < -0.75;
  quality.surely_silent = quality.no_speech_prob > 0.8 && quality.avg_logprob < -0.5;

  const std::vector<double> starts =
      heard.aligned ? align_rows(result.alignment, seconds) : std::vector<double>();
  runtime::Phrase phrase;  // Its `logprob` is a sum until it ends.
  const auto end_phrase = [&](double time) {
    phrase.span.end = time;
    phrase.logprob /= static_cast<double>(phrase.written());
    heard.phrases.push_back(std::exchange(phrase, {.span = {time}}));
  };
  for (size_t i = 0, row = 0; i < ids.size(); ++i) {
    const double time = std::clamp((ids[i] - first_timestamp) * timestamp_seconds, 0.0, seconds);
    phrase.logprob += result.logprobs[i];
    if (ids[i] < first_timestamp) {
      const runtime::Span span =
          heard.aligned ? runtime::Span{starts.at(row), starts.at(row + 1)} : runtime::Span();
      phrase.tokens.push_back(
          {ids[i], std::string(tokenizer.piece(ids[i])), result.logprobs[i], span});
      ++row;
    } else if (phrase.tokens.empty()) {
      phrase = {.span = {time}, .before = {ids[i]}, .logprob = result.logprobs[i]};
    } else {
      phrase.after = {ids[i]};
      phrase.closed = true;
      end_phrase(time);
    }
  }
  if (!phrase.tokens.empty()) end_phrase(seconds);
  return heard;
}

}  // namespace harken::whisper
