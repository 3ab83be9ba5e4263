#include "pipeline/review.h"

#include <algorithm>

namespace harken::pipeline {
namespace {

constexpr double slack = 0.3;         // How far a timestamp is usually off.
constexpr double token_delay = 0.1;   // How late a token may come after its sound begins.
constexpr double least_missed = 0.4;  // Seconds of speech.
constexpr double shortest_to_divide = 8;
constexpr double repetitive_ratio = 2.4;
constexpr double countable_seconds = 4;
// In tokens a second. Speech has about four, and slow speech about two. A phrase whose end the
// model stamped over the next sentence, which it left out, has 1 to 1.5.
constexpr double always_sparse = 1.0;
constexpr double never_sparse = 2.0;
constexpr double sparse_share = 0.6;   // Between the two, of the pace of the other phrases.
constexpr double shortest_judged = 4;  // Seconds of speech, below which a pace says nothing.
constexpr double timestamps = 2;       // The tokens around a phrase, which the paces above count.
constexpr double sure_logprob = -0.5;

// Text for a time past the audio, or unsure text where there is no voice.
bool invented(const Window& window, const runtime::Phrase& phrase) {
  if (phrase.span.start >= window.seconds()) return true;
  return window.speech_seconds({phrase.span.start - slack, phrase.span.end + slack}) == 0 &&
         phrase.logprob < sure_logprob;
}

// The surer the detector is of a brief sound, the surer the model must be to overrule it.
bool doubts_brief_speech(const Window& window, const runtime::Quality& quality, bool detector) {
  if (detector && window.certain()) return quality.surely_silent;
  return quality.silent || (detector && quality.maybe_silent);
}

// Drops the phrases with far too little text for the speech that they claim to cover. A slow
// speaker is slow throughout, so each is held against the others.
void drop_sparse(const Window& window, std::vector<runtime::Phrase>& phrases) {
  double all_tokens = 0;
  double all_speech = 0;
  for (const runtime::Phrase& phrase : phrases) {
    all_tokens += static_cast<double>(phrase.written());
    all_speech += window.speech_seconds(phrase.span);
  }
  std::erase_if(phrases, [&](const runtime::Phrase& phrase) {
    const auto tokens = static_cast<double>(phrase.written());
    const double speech = window.speech_seconds(phrase.span);
    const double other_speech = all_speech - speech;
    const double pace = other_speech > 2 ? (all_tokens - tokens) / other_speech : 0;
    const double least = std::clamp(sparse_share * pace, always_sparse, never_sparse);
    return speech > shortest_judged && tokens - timestamps < least * speech;
  });
}

int cut_near(const Window& window, double time) {
  return window.best_cut(window.frame_at(time - slack), window.frame_at(time + slack) + 1,
                         window.frame_at(time));
}

// Rather than by timestamps that the model wrote around it, which are less exact.
bool is_timed_by_tokens(const runtime::Phrase& phrase) {
  return phrase.closed && phrase.written() == phrase.tokens.size();
}

std::vector<FrameRange> find_missed(const Window& window,
                                    const std::vector<runtime::Phrase>& phrases) {
  std::vector<FrameRange> missed;
  for (size_t i = 0; i <= phrases.size(); ++i) {
    const bool head = i == 0;
    const bool tail = i == phrases.size();
    const Span gap{head ? 0 : phrases[i - 1].span.end,
                   tail ? window.seconds() : phrases[i].span.start};
    const Span clear{gap.start + (head ? 0 : slack), gap.end - (tail ? 0 : slack)};
    if (window.speech_seconds(clear) < least_missed) continue;
    FrameRange range{head ? 0 : cut_near(window, gap.start),
                     tail ? window.size() : cut_near(window, gap.end)};
    // A short word at the edge would otherwise be heard, and written, a second time.
    if (!head && is_timed_by_tokens(phrases[i - 1]))
      range.first = std::max(range.first, window.frame_at(gap.start));
    if (!tail && is_timed_by_tokens(phrases[i]))
      range.last = std::min(range.last, window.frame_at(gap.end - token_delay));
    if (range.first < range.last) missed.push_back(range);
  }
  return missed;
}

// Cuts at pauses into parts of about equal length.
std::vector<FrameRange> divide(const Window& window, int parts) {
  const int length = window.size() / parts;
  std::vector<FrameRange> ranges{{0, window.size()}};
  for (int aim = length; std::ssize(ranges) < parts; aim += length) {
    ranges.back().last = window.best_cut(aim - length / 4, aim + length / 4, aim);
    ranges.push_back({ranges.back().last, window.size()});
  }
  return ranges;
}

}  // namespace

Review review(const Window& window, const runtime::Heard& heard, const ReviewOptions& options) {
  const runtime::Quality& quality = heard.quality;
  const bool brief = window.speech_seconds() < brief_speech;
  if (brief && doubts_brief_speech(window, quality, options.detector)) return {};
  std::vector<runtime::Phrase> phrases;
  if (brief || !quality.silent) phrases = heard.phrases;
  std::erase_if(phrases, [&](const runtime::Phrase& phrase) {
    return phrase.set_aside || invented(window, phrase);
  });

  const bool divisible = !options.last_chance && window.seconds() >= shortest_to_divide;
  // The model loses count of real repeats, and nothing in the text tells them from a loop.
  if (divisible && quality.doubtful && quality.compression_ratio > repetitive_ratio) {
    return {{}, divide(window, static_cast<int>(window.seconds() / countable_seconds))};
  }
  const bool cut_off = quality.truncated && !phrases.empty() && !phrases.back().closed;
  if (cut_off && (divisible || (phrases.size() > 1 && !options.last_chance))) phrases.pop_back();
  if (options.detector && divisible) drop_sparse(window, phrases);

  std::vector<FrameRange> missed = find_missed(window, phrases);
  if (!options.detector) {
    // Only the decoder can say that it stopped early: it opened a phrase and did not close it.
    const bool stopped_early = !quality.silent && (quality.truncated || heard.left_open);
    std::erase_if(missed,
                  [&](FrameRange range) { return !stopped_early || range.last < window.size(); });
  }
  if (phrases.empty() && !missed.empty() && divisible) missed = divide(window, 2);
  return {phrases, missed};
}

}  // namespace harken::pipeline
