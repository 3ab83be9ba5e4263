#include "transcribe/segments.h"

#include <algorithm>
#include <cmath>

#include "transcribe/alignment.h"

namespace harken {

std::vector<Phrase> split_phrases(const SpecialTokens& special, const std::vector<int>& tokens,
                                  double window_seconds) {
  std::vector<Phrase> phrases;
  Phrase phrase;
  bool has_text = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    has_text |= tokens[i] < special.end;
    if (tokens[i] < special.first_timestamp) continue;
    const double time =
        std::clamp((tokens[i] - special.first_timestamp) * timestamp_seconds, 0.0, window_seconds);
    if (has_text) {
      phrases.push_back({phrase.first, i + 1, {phrase.span.start, time}, true});
    }
    phrase = {.first = has_text ? i + 1 : i, .span = {time}};
    has_text = false;
  }
  if (has_text)
    phrases.push_back({phrase.first, tokens.size(), {phrase.span.start, window_seconds}});
  return phrases;
}

SegmentMaker::SegmentMaker(const Tokenizer& tokenizer, const Window& window,
                           const Activity& activity, const WindowResult& result)
    : tokenizer_(tokenizer), window_(window), activity_(activity), result_(result) {
  if (result.alignment.rows > 1) row_starts_ = align_rows(result.alignment, window.seconds());
}

Segment SegmentMaker::blank_segment() const {
  return {.seek = static_cast<int>(std::lround(100 * window_.on_clock().start)),
          .temperature = result_.temperature,
          .avg_logprob = result_.avg_logprob,
          .compression_ratio = result_.compression_ratio,
          .no_speech_prob = result_.no_speech_prob};
}

std::vector<Span> SegmentMaker::time_words(const std::vector<TokenWord>& words,
                                           size_t first_row) const {
  // Attention moves to a token a little before it is spoken. Tuned on English, with base.
  constexpr double lead = 0.04;
  const auto time_of = [&](size_t token) { return row_starts_.at(first_row + token) + lead; };
  std::vector<Span> spans;
  spans.reserve(words.size());
  for (const TokenWord& word : words) {
    spans.push_back(activity_.trim_word({time_of(word.first_spoken), time_of(word.end_spoken)}));
  }
  for (size_t i = 0; i < spans.size(); ++i) {
    const double next = i + 1 < spans.size() ? spans[i + 1].start : time_of(words[i].end);
    spans[i].end = activity_.fade_out(spans[i].end, next);
  }
  return spans;
}

std::vector<Segment> SegmentMaker::make(const Phrase& phrase) const {
  const auto is_text = [&](int token) { return token < tokenizer_.special().end; };
  const auto all = result_.tokens.begin();
  std::vector<int> text;
  std::vector<size_t> places;  // Of the text tokens among all.
  for (size_t i = phrase.first; i < phrase.end; ++i) {
    if (!is_text(all[i])) continue;
    text.push_back(all[i]);
    places.push_back(i);
  }
  const std::vector<TokenWord> words = split_words(tokenizer_, text);
  if (words.empty()) return {};

  if (row_starts_.empty()) {
    Segment segment = blank_segment();
    const Span span = window_.on_clock(activity_.trim_segment(phrase.span));
    segment.start = span.start;
    segment.end = span.end;
    segment.text = tokenizer_.decode(text);
    segment.tokens.assign(all + phrase.first, all + phrase.end);
    return {segment};
  }

  const size_t first_row = std::count_if(all, all + phrase.first, is_text);
  const std::vector<Span> spans = time_words(words, first_row);
  std::vector<Segment> segments;
  size_t next_token = phrase.first;
  for (const TokenWord& word : words) {
    const Span span = window_.on_clock(spans[&word - words.data()]);
    if (segments.empty() || span.start - segments.back().end >= Activity::break_seconds) {
      segments.push_back(blank_segment());
      segments.back().start = span.start;
    }
    double probability = 0;
    for (size_t i = word.first_spoken; i < word.end_spoken; ++i) {
      probability += std::exp(result_.logprobs.at(places[i]));
    }
    probability /= static_cast<double>(word.end_spoken - word.first_spoken);

    Segment& segment = segments.back();
    segment.end = span.end;
    segment.text += word.text;
    segment.words.push_back({word.text, span.start, span.end, probability});
    const size_t end_token = word.end < text.size() ? places[word.end] : phrase.end;
    segment.tokens.insert(segment.tokens.end(), all + next_token, all + end_token);
    next_token = end_token;
  }
  return segments;
}

}  // namespace harken
