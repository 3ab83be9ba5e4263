#include "pipeline/survey.h"

#include <algorithm>
#include <set>
#include <utility>

#include "pipeline/languages.h"
#include "pipeline/options.h"

namespace harken::pipeline {
namespace {

using runtime::Heard;
using Stage = Survey::Look::Stage;

constexpr int most_false_alarms = 2;  // After which a language is taken for an accent.
constexpr int shortest_part = frames_in(1.5), longest_part = frames_in(6.0);
constexpr double notable_language = 0.01;  // The probability of a probe's second guess.
constexpr double unclear_logprob = -0.33, poor_logprob = -0.6;

// A phrase with so little text may stand for speech in another language too.
std::vector<Span> thin_phrases(const Window& window, const Heard& heard) {
  constexpr double long_phrase = 6, slow_pace = 2.5;  // Seconds of speech, and tokens in each.
  std::vector<Span> thin;
  for (const runtime::Phrase& phrase : heard.phrases) {
    const double speech = window.speech_seconds(phrase.span);
    if (speech > long_phrase && static_cast<double>(phrase.tokens.size()) < slow_pace * speech)
      thin.push_back(phrase.span);
  }
  return thin;
}

bool is_doubtful_throughout(const Heard& heard) {
  return may_be_mixed(heard) || heard.quality.avg_logprob < poor_logprob;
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

// The halves of the window, or the one phrase of that size that is in doubt.
std::vector<FrameRange> probes_of(const Window& window, const Heard& heard) {
  const std::vector<Span> thin = thin_phrases(window, heard);
  if (!is_doubtful_throughout(heard) && thin.size() == 1 &&
      thin[0].length() <= 0.6 * window.seconds()) {
    return {{window.frame_at(thin[0].start), window.frame_at(thin[0].end)}};
  }
  const int size = window.size(), cut = window.best_cut(size * 2 / 5, size * 3 / 5, size / 2);
  return {{0, cut}, {cut, size}};
}

bool is_ready(const Survey::Look& look) {
  return std::ranges::all_of(look.tickets, &runtime::Ticket::ready);
}

std::vector<Heard> take(Survey::Look& look) {
  std::vector<Heard> detected;
  for (const runtime::Ticket& ticket : std::exchange(look.tickets, {}))
    detected.push_back(ticket.take());
  return detected;
}

// A model that reads the language from its own text follows a change by itself.
bool can_be_surveyed(const Heard& heard) {
  return heard.guesses.size() >= 2 && heard.written.code.empty();
}

}  // namespace

void Survey::anticipate(Look& look, const Window& window, const Heard& heard) {
  if (look.stage == Stage::not_begun && can_be_surveyed(heard)) {
    if (!may_hold_two(window, heard)) {
      look.stage = Stage::needless;
    } else if (!is_accent(heard, begun_[heard.guesses[1].code])) {
      begin(look, window, heard);
    }
  }
  follow_probes(look, window, heard);
}

std::optional<std::vector<Stretch>> Survey::examine(Look& look, const Window& window,
                                                    const Heard& heard) {
  if (!can_be_surveyed(heard)) return std::vector<Stretch>();
  if (look.stage == Stage::not_begun || look.stage == Stage::needless) {
    if (may_hold_two(window, heard) && !is_accent(heard, 0)) {
      begin(look, window, heard);
    } else if (is_short_and_unclear(window, heard)) {
      const Window twice = twice_after_silence(window);
      detect(look, Stage::again, twice, {{0, twice.size()}});
    } else {
      return std::vector<Stretch>();
    }
  }
  if (look.stage != Stage::again && is_accent(heard, 0)) {
    --begun_[heard.guesses[1].code];
    look = {};
    return examine(look, window, heard);
  }
  follow_probes(look, window, heard);
  if (!is_ready(look) || (look.stage == Stage::probes && !look.tickets.empty()))
    return std::nullopt;

  const std::vector<Heard> detected = take(look);
  if (look.stage == Stage::again) {
    const std::vector<runtime::LanguageGuess>& guesses = detected[0].guesses;
    if (guesses.empty() || !was_overlooked(guesses[0], heard)) return std::vector<Stretch>();
    return std::vector<Stretch>{{{0, window.size()}, guesses[0]}};
  }
  std::vector<Stretch> stretches;
  if (look.stage == Stage::parts) stretches = stretches_of(window, look.parts, detected);
  if (stretches.size() == 1 && stretches[0].language.code == heard.language) stretches.clear();
  --begun_[heard.guesses[1].code];
  int& false_alarms = false_alarms_[heard.guesses[1].code];
  false_alarms = stretches.empty() ? false_alarms + 1 : 0;
  return stretches;
}

bool Survey::may_hold_two(const Window& window, const Heard& heard) const {
  if (window.size() <= longest_part || window.speech_seconds() < 3 * brief_speech) return false;
  return job_.options.language == many_languages || is_doubtful_throughout(heard) ||
         !thin_phrases(window, heard).empty();
}

bool Survey::is_short_and_unclear(const Window& window, const Heard& heard) const {
  return job_.language.empty() && job_.traits.samples && window.speech_seconds() >= 0.8 &&
         3 * window.seconds() <= job_.traits.longest_window &&
         heard.quality.avg_logprob < unclear_logprob;
}

bool Survey::is_accent(const Heard& heard, int more_false_alarms) {
  return job_.options.language != many_languages &&
         false_alarms_[heard.guesses[1].code] + more_false_alarms >= most_false_alarms;
}

// Each part costs as much as a whole window, so a long window is first probed with one or two.
void Survey::begin(Look& look, const Window& window, const Heard& heard) {
  ++begun_[heard.guesses[1].code];
  std::vector<FrameRange> parts = parts_of(window);
  if (parts.size() > 3 && job_.options.language != many_languages) {
    detect(look, Stage::probes, window, probes_of(window, heard));
  } else {
    detect(look, Stage::parts, window, std::move(parts));
  }
}

void Survey::follow_probes(Look& look, const Window& window, const Heard& heard) {
  if (look.stage != Stage::probes || look.tickets.empty() || !is_ready(look)) return;
  const auto differs = [&](const Heard& probe) {
    return probe.guesses.size() >= 2 && (probe.guesses[0].code != heard.language ||
                                         probe.guesses[1].probability >= notable_language);
  };
  if (std::ranges::any_of(take(look), differs))
    detect(look, Stage::parts, window, parts_of(window));
}

void Survey::detect(Look& look, Stage stage, const Window& window, std::vector<FrameRange> parts) {
  look.stage = stage;
  look.parts = std::move(parts);
  for (const auto [first, last] : look.parts) {
    const Window part = window.slice(first, last);
    runtime::Request request = job_.request(part, {});
    normalise_level(part, request.samples);
    request.language.clear();
    request.detect_only = true;
    look.tickets.push_back(job_.submit(std::move(request)));
  }
}

}  // namespace harken::pipeline
