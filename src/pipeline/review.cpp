#include "pipeline/review.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "pipeline/letters.h"
#include "pipeline/words.h"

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
constexpr double least_paced = 2;      // Seconds of speech that other phrases need to set a pace.
constexpr double shortest_judged = 4;  // Seconds of speech, below which a pace says nothing.
constexpr double timestamps = 2;       // The tokens around a phrase, which the paces above count.

using Phrases = std::span<const runtime::Phrase>;

// What a model writes for noise is a few words, or the same ones again, or its prompt, or unlikely.
bool is_evidence(Phrases phrases, std::span<const int> prompt) {
  constexpr double fewest_words = 5, likely = -0.6;
  const auto is_new = [&](const runtime::Token& t) {
    return std::ranges::count(prompt, t.id) == 0;
  };
  double sum = 0, count = 0;
  for (const runtime::Phrase& phrase : phrases) {
    sum += phrase.logprob * static_cast<double>(phrase.written());
    count += static_cast<double>(phrase.written());
  }
  if (sum <= likely * count) return false;
  std::set<std::u32string> distinct{U""};
  double words = 0;
  for (const runtime::Phrase& phrase : phrases) {
    for (const TokenWord& word : split_words(phrase.tokens)) {
      const auto spoken =
          std::span(phrase.tokens).subspan(word.first_spoken, word.end_spoken - word.first_spoken);
      Letters letters;
      letters.add_word(word.text);
      if (!std::ranges::any_of(spoken, is_new) || !distinct.insert(letters.codes).second) continue;
      words += word.text.starts_with(' ') ? 1 : 1.0 / 3;  // Scripts without spaces.
      if (words >= fewest_words) return true;
    }
  }
  return false;
}

float loudest_voice(const Window& window, Span span) {
  const auto first = window.frames.begin() + window.frame_at(span.start - slack);
  const auto last = window.frames.begin() + window.frame_at(span.end + slack) + 1;
  return std::ranges::max_element(first, last, {}, &Frame::speech)->speech;
}

// Whether a window holds any words at all. With little speech by the detector, that takes text that
// is evidence, or a moment that is surely a voice. A sneeze can pass for either, but the model then
// cannot tell what language it is in.
bool has_words(const Window& window, const runtime::Heard& heard, bool evidence) {
  constexpr float beyond_doubt = 0.998F;
  const bool by_ear = !heard.guesses.empty() && heard.written.code.empty();
  const double language = by_ear ? heard.guesses[0].probability : 1;
  return window.speech_seconds() >= 2 * brief_speech ||
         loudest_voice(window, {0, window.seconds()}) >= beyond_doubt ||
         (window.certain() && language >= 0.75) || (evidence && language >= 0.5);
}

// Text stands where the detector hears a voice, or where it is evidence enough by itself. Beside
// such evidence, a hint of a voice will do.
std::vector<runtime::Phrase> believed(const Window& window, Phrases phrases, bool evidence,
                                      std::span<const int> prompt) {
  const float least = evidence ? possible_speech : sure_speech;
  const auto voiced = [&](const runtime::Phrase& phrase) {
    return loudest_voice(window, phrase.span) >= least;
  };
  std::vector<runtime::Phrase> kept;
  for (auto first = phrases.begin(); first != phrases.end();) {
    const auto last = voiced(*first) ? first + 1 : std::find_if(first, phrases.end(), voiced);
    if (voiced(*first) || is_evidence({first, last}, prompt)) kept.insert(kept.end(), first, last);
    first = last;
  }
  return kept;
}

// Each burst of speech between long pauses holds a word or a digit. A model that wrote fewer has
// lost count, as it does of a number that is read out slowly.
bool lost_count(const Window& window, Phrases phrases) {
  constexpr int fewest_bursts = 6, long_pause = frames_in(0.5);
  constexpr float plain_speech = 0.9F;
  int bursts = 0, pause = long_pause;
  for (const Frame& frame : window.frames) {
    if (frame.speech >= plain_speech) bursts += std::exchange(pause, 0) >= long_pause ? 1 : 0;
    if (frame.speech < sure_speech) ++pause;
  }
  if (bursts < fewest_bursts) return false;
  ptrdiff_t words = 0;
  for (const runtime::Phrase& phrase : phrases) {
    for (const TokenWord& word : split_words(phrase.tokens))
      words += std::max<ptrdiff_t>(std::ranges::count_if(word.text, is_digit), 1);
  }
  return words > 0 && words < bursts;
}

// The surer the detector is of a brief sound, the surer the model must be to overrule it.
bool doubts_brief_speech(const Window& window, const runtime::Quality& quality, bool detector) {
  if (detector && window.certain()) return quality.surely_silent;
  return quality.silent || (detector && quality.maybe_silent);
}

// Other scripts than the Latin take up to twice as many tokens for the same speech.
double density_of(const runtime::Phrase& phrase) {
  const auto is_wide = [](const runtime::Token& token) {
    return !token.bytes.empty() && static_cast<unsigned char>(token.bytes.back()) >= 0x80;
  };
  return 2 * std::ranges::count_if(phrase.tokens, is_wide) > std::ssize(phrase.tokens) ? 2 : 1;
}

// Drops the phrases with far too little text for the speech that they claim to cover. A slow
// speaker is slow throughout, so each is held against the others. Where tokens are timed, one that
// lasts for seconds of speech shows the same.
void drop_sparse(const Window& window, std::vector<runtime::Phrase>& phrases, double pace_around) {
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
    const double pace =
        other_speech > least_paced ? (all_tokens - tokens) / other_speech : pace_around;
    const double least =
        std::clamp(sparse_share * pace, always_sparse, never_sparse * density_of(phrase));
    const auto hides_speech = [&](const runtime::Token& token) {
      return window.speech_seconds(token.span) > shortest_judged;
    };
    return (speech > shortest_judged && tokens - timestamps < least * speech) ||
           std::ranges::any_of(phrase.tokens, hides_speech);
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

// A phrase that is too short to show its language stays with the one before it.
std::vector<FrameRange> one_by_one(const Window& window, Phrases phrases) {
  constexpr double shortest_alone = 1.5;
  std::vector<FrameRange> ranges{{0, window.size()}};
  for (size_t i = 1; i < phrases.size(); ++i) {
    const double end = phrases[i - 1].span.end, start = phrases[i].span.start - token_delay;
    const int aim = window.frame_at((end + start) / 2);
    const int cut =
        window.best_cut(window.frame_at(std::min(end, start)), window.frame_at(start) + 1, aim);
    if (phrases[i].span.length() < shortest_alone || cut <= ranges.back().first) continue;
    ranges.back().last = cut;
    ranges.push_back({cut, window.size()});
  }
  return ranges;
}

}  // namespace

double pace_of(const Window& window, std::span<const runtime::Phrase> phrases) {
  double tokens = 0, speech = 0;
  for (const runtime::Phrase& phrase : phrases) {
    tokens += static_cast<double>(phrase.written());
    speech += window.speech_seconds(phrase.span);
  }
  return speech > least_paced ? tokens / speech : 0;
}

Review review(const Window& window, const runtime::Heard& heard, const ReviewOptions& options) {
  const runtime::Quality& quality = heard.quality;
  const bool brief = window.speech_seconds() < brief_speech;
  const bool evidence = is_evidence(heard.phrases, options.prompt);
  if (brief && !evidence && doubts_brief_speech(window, quality, options.detector)) return {};
  std::vector<runtime::Phrase> phrases;
  if (brief || !quality.silent) phrases = heard.phrases;
  std::erase_if(phrases, [&](const runtime::Phrase& phrase) {
    return phrase.set_aside || phrase.span.start >= window.seconds();
  });
  if (!phrases.empty() && !has_words(window, heard, evidence)) return {};
  phrases = believed(window, phrases, evidence, options.prompt);

  if (options.detector && !options.last_chance && heard.mixed && !phrases.empty()) {
    if (auto ranges = one_by_one(window, heard.phrases); ranges.size() > 1) return {{}, ranges};
  }
  const bool divisible = !options.last_chance && window.seconds() >= shortest_to_divide;
  // The model loses count of real repeats, and nothing in the text tells them from a loop.
  const bool repeats = quality.doubtful && quality.compression_ratio > repetitive_ratio;
  if (divisible && !brief && (repeats || lost_count(window, phrases))) {
    return {{}, divide(window, static_cast<int>(window.seconds() / countable_seconds))};
  }
  const bool cut_off = quality.truncated && !phrases.empty() && !phrases.back().closed;
  if (cut_off && (divisible || (phrases.size() > 1 && !options.last_chance))) phrases.pop_back();
  if (options.detector && divisible) drop_sparse(window, phrases, options.pace);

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
