#include "pipeline/survey.h"

#include <algorithm>
#include <set>
#include <utility>

#include "pipeline/languages.h"
#include "pipeline/options.h"

namespace harken::pipeline {
namespace {

using runtime::Heard;

constexpr int most_false_alarms = 2;  // After which a language is taken for an accent.
constexpr int shortest_part = frames_in(1.5), longest_part = frames_in(6.0);
constexpr double unclear_logprob = -0.33, poor_logprob = -0.6;

// A phrase with so little text may stand for speech in another language too.
bool has_thin_text(const Window& window, const Heard& heard) {
  constexpr double long_phrase = 6, slow_pace = 2.5;  // Seconds of speech, and tokens in each.
  return std::ranges::any_of(heard.phrases, [&](const runtime::Phrase& phrase) {
    const double speech = window.speech_seconds(phrase.span);
    return speech > long_phrase && static_cast<double>(phrase.tokens.size()) < slow_pace * speech;
  });
}

// The best pauses are cut first, so a change of speaker is likely to be among them.
std::vector<FrameRange> parts_of(const Window& window) {
  std::vector<FrameRange> parts{{0, window.size()}};
  for (ptrdiff_t i = 0; i < std::ssize(parts);) {
    const auto [first, last] = parts[i];
    if (last - first <= longest_part) {
      ++i;
      continue;
    }
    parts[i].last =
        window.best_cut(first + shortest_part, last - shortest_part, (first + last) / 2);
    parts.insert(parts.begin() + i + 1, {parts[i].last, last});
  }
  return parts;
}

// Only a language that some part is sure of counts. Each part then takes the likeliest of those,
// and one that is like none of them takes its neighbour's.
std::vector<Stretch> stretches_of(const Window& window, const std::vector<FrameRange>& parts,
                                  const std::vector<Heard>& detected) {
  std::set<std::string> spoken;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Span span{parts[i].first * frame_seconds, parts[i].last * frame_seconds};
    if (is_sure_of_language(detected[i], window.speech_seconds(span)))
      spoken.insert(detected[i].guesses[0].code);
  }
  if (spoken.empty()) return {};
  std::vector<Stretch> stretches(1);
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto guess = std::ranges::find_if(
        detected[i].guesses, [&](const auto& each) { return spoken.contains(each.code); });
    if (guess != detected[i].guesses.end() && guess->code != stretches.back().language.code) {
      if (!stretches.back().language.code.empty()) stretches.push_back({parts[i]});
      stretches.back().language = {guess->code, 1};
    }
    stretches.back().frames.last = parts[i].last;
  }
  return stretches;
}

// A short clip at the very start of its input leads turbo to name Icelandic, whatever is spoken.
Window twice_after_silence(const Window& window) {
  Window all = Window::from(std::vector<float>(frames_in(4.0) * frame_samples), 0);
  for (int time = 0; time < 2; ++time) all.append(window, 0, window.size());
  return all;
}

// A language that was a close second has had its chance, since the model decodes those too.
bool was_overlooked(const runtime::LanguageGuess& guess, const Heard& first) {
  return guess.probability >= 0.5 &&
         probability_of(guess.code, first) < 0.1 * first.guesses[0].probability;
}

}  // namespace

std::optional<std::vector<Stretch>> Survey::examine(const Window& window, const Heard& heard) {
  if (!running()) start(window, heard);
  if (!std::ranges::all_of(tickets_, &runtime::Ticket::ready)) return std::nullopt;
  return running() ? end(window, heard) : std::vector<Stretch>();
}

bool Survey::may_hold_two(const Window& window, const Heard& heard) {
  if (window.size() <= longest_part || window.speech_seconds() < 3 * brief_speech) return false;
  if (job_.options.language == many_languages) return true;
  return (may_be_mixed(heard) || has_thin_text(window, heard) ||
          heard.quality.avg_logprob < poor_logprob) &&
         false_alarms_[heard.guesses[1].code] < most_false_alarms;
}

bool Survey::is_short_and_unclear(const Window& window, const Heard& heard) const {
  return job_.language.empty() && job_.traits.samples && window.speech_seconds() >= 0.8 &&
         3 * window.seconds() <= job_.traits.longest_window &&
         heard.quality.avg_logprob < unclear_logprob;
}

void Survey::start(const Window& window, const Heard& heard) {
  // A model that reads the language from its own text follows a change by itself.
  if (heard.guesses.size() < 2 || !heard.written.code.empty()) return;
  if (may_hold_two(window, heard)) {
    parts_ = parts_of(window);
    for (const auto [first, last] : parts_) detect(window.slice(first, last));
  } else if (is_short_and_unclear(window, heard)) {
    detect(twice_after_silence(window));
  }
}

void Survey::detect(const Window& window) {
  runtime::Request request = job_.request(window, {});
  normalise_level(window, request.samples);
  request.language.clear();
  request.detect_only = true;
  tickets_.push_back(job_.submit(std::move(request)));
}

std::vector<Stretch> Survey::end(const Window& window, const Heard& heard) {
  std::vector<Heard> detected;
  for (const runtime::Ticket& ticket : std::exchange(tickets_, {}))
    detected.push_back(ticket.take());
  if (detected.size() == 1) {
    const std::vector<runtime::LanguageGuess>& guesses = detected[0].guesses;
    if (guesses.empty() || !was_overlooked(guesses[0], heard)) return {};
    return {{{0, window.size()}, guesses[0]}};
  }
  std::vector<Stretch> stretches = stretches_of(window, parts_, detected);
  int& false_alarms = false_alarms_[heard.guesses[1].code];
  if (stretches.size() == 1 && stretches[0].language.code == heard.language) stretches.clear();
  false_alarms = stretches.empty() ? false_alarms + 1 : 0;
  return stretches;
}

}  // namespace harken::pipeline
