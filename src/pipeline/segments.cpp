#include "pipeline/segments.h"

#include <algorithm>
#include <cmath>

namespace harken::pipeline {

Segment SegmentMaker::blank_segment() const {
  const runtime::Quality& quality = heard_.quality;
  return {.seek = static_cast<int>(std::lround(100 * window_.on_clock().start)),
          .temperature = quality.temperature,
          .avg_logprob = quality.avg_logprob,
          .compression_ratio = quality.compression_ratio,
          .no_speech_prob = quality.no_speech_prob};
}

std::vector<Span> SegmentMaker::time_words(const std::vector<TokenWord>& words,
                                           std::span<const runtime::Token> tokens) const {
  const auto start_of = [&](size_t first) { return tokens[first].span.start + traits_.token_lead; };
  const auto end_of = [&](size_t end) { return tokens[end - 1].span.end + traits_.token_lead; };
  std::vector<Span> spans;
  spans.reserve(words.size());
  for (const TokenWord& word : words) {
    spans.push_back(activity_.trim_word({start_of(word.first_spoken), end_of(word.end_spoken)}));
  }
  for (size_t i = 0; i < spans.size(); ++i) {
    const double next = i + 1 < spans.size() ? spans[i + 1].start : end_of(words[i].end);
    spans[i].end = activity_.fade_out(spans[i].end, next);
  }
  return spans;
}

std::vector<Segment> SegmentMaker::make(const runtime::Phrase& phrase) const {
  const std::span tokens = phrase.tokens;
  const std::vector<TokenWord> words = split_words(tokens);
  if (words.empty()) return {};

  std::vector<Segment> segments;
  if (!heard_.aligned) {
    Segment& segment = segments.emplace_back(blank_segment());
    const Span span = window_.on_clock(activity_.trim_segment(phrase.span));
    segment.start = span.start;
    segment.end = span.end;
    segment.text = text_of(tokens);
    segment.tokens = ids_of(tokens);
  } else {
    const std::vector<Span> spans = time_words(words, tokens);
    for (const TokenWord& word : words) {
      const Span span = window_.on_clock(spans[&word - words.data()]);
      if (segments.empty() || span.start - segments.back().end >= Activity::break_seconds) {
        segments.emplace_back(blank_segment()).start = span.start;
      }
      double probability = 0;
      for (size_t i = word.first_spoken; i < word.end_spoken; ++i)
        probability += std::exp(tokens[i].logprob);
      probability /= static_cast<double>(word.end_spoken - word.first_spoken);

      Segment& segment = segments.back();
      segment.end = span.end;
      segment.text += word.text;
      segment.words.push_back({word.text, span.start, span.end, probability});
      for (const runtime::Token& token : tokens.subspan(word.first, word.end - word.first)) {
        const double lead = traits_.token_lead;
        const Span time = window_.on_clock({token.span.start + lead, token.span.end + lead});
        segment.tokens.push_back(token.id);
        segment.words.back().tokens.push_back(
            {token.id, token.bytes, time.start, time.end, std::exp(token.logprob)});
      }
    }
  }
  std::vector<int>& opening = segments.front().tokens;
  opening.insert(opening.begin(), phrase.before.begin(), phrase.before.end());
  std::ranges::copy(phrase.after, std::back_inserter(segments.back().tokens));
  return segments;
}

}  // namespace harken::pipeline
