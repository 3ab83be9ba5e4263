#include "pipeline/sentences.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"
#include "base/text_file.h"
#include "pipeline/activity.h"
#include "pipeline/letters.h"
#include "pipeline/words.h"

namespace harken::pipeline {
namespace {

using runtime::Phrase;

constexpr double longest_sentence = 20;  // Seconds.
constexpr double pause_reach = 0.7;      // How far an even pace may misplace a pause.

// A capital with up to two more letters and a stop is taken for a title or an initial.
bool is_abbreviation(const std::string& word) {
  const std::u32string codes = base::code_points(base::without_margins(word));
  return codes.ends_with(U'.') && codes.size() <= 4 &&
         utf8proc_isupper(static_cast<utf8proc_int32_t>(codes[0])) != 0;
}

bool closes_sentence(const TokenWord& word, const TokenWord& next) {
  const std::u32string following = base::code_points(base::without_margins(next.text));
  return ends_sentence(word.text) && !is_abbreviation(word.text) && !following.empty() &&
         utf8proc_islower(static_cast<utf8proc_int32_t>(following[0])) == 0;
}

// As it is without a detector.
bool is_all_speech(const Window& window) {
  return std::ranges::all_of(window.frames, [](const Frame& frame) { return frame.speech == 1; });
}

bool is_whole(const Phrase& phrase) { return ends_sentence(text_of(phrase.tokens)); }

// Without an alignment, that is the pause at which an even pace would reach the token.
std::optional<double> time_before(const Window& window, const Phrase& phrase, size_t token,
                                  bool aligned) {
  if (aligned) return phrase.tokens[token].span.start;
  const double share = static_cast<double>(text_of(std::span(phrase.tokens).first(token)).size()) /
                       static_cast<double>(text_of(phrase.tokens).size());
  const int first = window.frame_at(phrase.span.start), last = window.frame_at(phrase.span.end);
  int aim = first;
  for (double left = share * window.speech_seconds(phrase.span); aim < last && left > 0; ++aim) {
    if (window.frames[aim].speech >= sure_speech) left -= frame_seconds;
  }
  const int reach = frames_in(pause_reach);
  const int cut = window.best_cut(std::max(aim - reach, first), std::min(aim + reach, last), aim);
  if (cut == first || window.frames[cut].speech >= sure_speech) return std::nullopt;
  return cut * frame_seconds;
}

void add_split(const Window& window, Phrase phrase, bool aligned, std::vector<Phrase>& parts) {
  const std::vector<TokenWord> words = split_words(phrase.tokens);
  ptrdiff_t taken = 0;
  for (size_t i = 1; i < words.size(); ++i) {
    if (!closes_sentence(words[i - 1], words[i])) continue;
    const ptrdiff_t count = static_cast<ptrdiff_t>(words[i].first) - taken;
    const std::optional<double> time = time_before(window, phrase, count, aligned);
    if (!time) continue;
    parts.push_back({.tokens = {phrase.tokens.begin(), phrase.tokens.begin() + count},
                     .span = {phrase.span.start, *time},
                     .before = std::exchange(phrase.before, {}),
                     .language = phrase.language});
    phrase.tokens.erase(phrase.tokens.begin(), phrase.tokens.begin() + count);
    phrase.span.start = *time;
    taken += count;
  }
  parts.push_back(std::move(phrase));
}

}  // namespace

bool ends_in_unsure_stop(std::span<const runtime::Token> tokens) {
  // Nine in ten are likelier after a whole sentence, and most are less likely after part of one.
  constexpr double sure_stop = 0.75;
  return ends_sentence(text_of(tokens)) && std::exp(tokens.back().logprob) < sure_stop;
}

std::vector<Phrase> in_sentences(const Window& window, const std::vector<Phrase>& phrases,
                                 bool aligned) {
  std::vector<Phrase> parts;
  for (size_t i = 0; i < phrases.size(); ++i) {
    const bool fits = is_whole(phrases[i]) && (i == 0 || is_whole(phrases[i - 1])) &&
                      phrases[i].span.length() <= longest_sentence;
    fits ? parts.push_back(phrases[i]) : add_split(window, phrases[i], aligned, parts);
  }

  // Speech between two phrases is heard again, and its text has to stand between them.
  const auto adjoin = [&](const Phrase& early, const Phrase& late) {
    const Span gap{early.span.end, late.span.start};
    return gap.length() < Activity::break_seconds && window.speech_seconds(gap) < brief_speech;
  };
  std::vector<Phrase> sentences;
  for (size_t first = 0, last = 0; first < parts.size(); first = ++last) {
    while (!is_whole(parts[last]) && last + 1 < parts.size() &&
           adjoin(parts[last], parts[last + 1])) {
      ++last;
    }
    const bool joins =
        is_whole(parts[last]) && parts[last].span.end - parts[first].span.start <= longest_sentence;
    for (size_t i = first; i <= last; ++i) {
      if (i == first || !joins) {
        sentences.push_back(parts[i]);
        continue;
      }
      Phrase& sentence = sentences.back();
      std::ranges::copy(parts[i].tokens, std::back_inserter(sentence.tokens));
      sentence.span.end = parts[i].span.end;
      sentence.after = parts[i].after;
    }
  }
  // A long window that ends in speech was cut for want of a pause.
  if (!sentences.empty() && window.seconds() > longest_sentence &&
      window.frames.back().speech >= sure_speech && !is_all_speech(window)) {
    std::vector<runtime::Token>& tokens = sentences.back().tokens;
    if (tokens.size() > 1 && tokens.back().bytes == "." && ends_in_unsure_stop(tokens))
      tokens.pop_back();
  }
  return sentences;
}

}  // namespace harken::pipeline
