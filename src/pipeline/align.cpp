// Makes a transcript of a script whose words have been placed, and says where the two differ.
#include "harken/align.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>

#include "base/messages.h"
#include "base/text.h"
#include "pipeline/script.h"

namespace harken {
namespace pipeline {
namespace {

using Fate = Script::Fate;
using Words = std::span<const Script::Word>;

constexpr size_t most_quoted_bytes = 300;
constexpr int least_unscripted_letters = 12;  // Fewer are a filler, or the recogniser's invention.
constexpr double longest_line = 60;           // Seconds. A longer one becomes several segments.
constexpr double least_cue_seconds = 0.3;

bool is_spoken(const Script::Word& word) {
  return word.fate == Fate::paired || word.fate == Fate::fitted;
}

std::string_view text_of(Words words) {
  return {words.front().text.begin(), words.back().text.end()};
}

std::string excerpt_of(std::string_view text) {
  text = base::without_margins(text);
  const size_t end = base::character_start(text, most_quoted_bytes);
  return fmt::format("\"{}{}\"", text.substr(0, end), end < text.size() ? "…" : "");
}

class Assembly {
 public:
  Assembly(const Transcript& source, const Transcript& heard)
      : source_(source),
        timed_(std::ranges::any_of(source.segments,
                                   [](const Segment& segment) { return segment.end > 0; })),
        script_(source),
        speech_(heard),
        result_{.language = heard.language,
                .language_probability = heard.language_probability,
                .duration = heard.duration,
                .warnings = heard.warnings,
                .incomplete = heard.incomplete,
                .turns = heard.turns} {
    std::ranges::copy(source.warnings, std::back_inserter(result_.warnings));
  }

  Transcript run() {
    place_words(script_, speech_, result_.duration);
    for (int index = 0, first = 0; index < std::ssize(source_.segments); ++index) {
      const int end =
          script_.run_end(first, [&](const auto& word) { return word.segment == index; });
      const Words words = Words(script_.words).subspan(first, end - first);
      timed_ ? add_cue(index, words) : add_line(index, words);
      first = end;
    }
    if (timed_) move_silent_cues();
    report_unscripted();

    if (std::ranges::any_of(script_.words, is_spoken)) {
      for (auto& [time, text] : reports_) result_.warnings.push_back(std::move(text));
    } else {
      result_.warnings.emplace_back(
          "none of the script was heard; check that it is this recording's, and the language");
    }
    std::ranges::stable_sort(result_.segments, {}, &Segment::start);
    for (int id = 0; Segment & segment : result_.segments) {
      segment.id = id++;
      result_.duration = std::max(result_.duration, segment.end);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] const Segment& heard_in(const Script::Word& paired) const {
    return *speech_.words[speech_.letters.word_at(paired.first)].segment;
  }

  // Whether a word is known to be another speaker's than `voice`, which it sets if that is null.
  bool changes_speaker(const Script::Word& word, const std::string*& voice) const {
    if (word.fate != Fate::paired || !source_.segments[word.segment].speaker.empty()) return false;
    if (voice == nullptr) voice = &heard_in(word).speaker;
    return *voice != heard_in(word).speaker;
  }

  // Without any word that was spoken, it has no words and no length.
  Segment& add_segment(int index, Words words) {
    const Segment& source = source_.segments[index];
    Segment& segment = result_.segments.emplace_back(
        Segment{.language = source.language, .speaker = source.speaker});
    if (words.empty()) return segment;
    segment.text = text_of(words);
    const auto first = std::ranges::find_if(words, is_spoken);
    if (first == words.end()) {
      segment.start = segment.end = words.front().start;
      return segment;
    }
    segment.start = first->start;
    segment.end = std::find_if(words.rbegin(), words.rend(), is_spoken)->end;
    const auto within = [&](double time) { return std::clamp(time, segment.start, segment.end); };
    for (const Script::Word& word : words) {
      segment.words.push_back(
          {std::string(word.text), within(word.start), within(word.end), word.agreement});
    }
    if (const auto paired = std::ranges::find(words, Fate::paired, &Script::Word::fate);
        paired != words.end()) {
      const Segment& heard = heard_in(*paired);
      if (segment.speaker.empty()) segment.speaker = heard.speaker;
      if (segment.language.empty()) segment.language = heard.language;
    }
    return segment;
  }

  void report(int index, bool whole, std::string_view text, double time, bool shown) {
    reports_.emplace(
        time, fmt::format("{}{} {} was not spoken, or not understood, near {}{}: {}",
                          whole ? "" : "part of ", timed_ ? "cue" : "line",
                          timed_ ? index + 1 : source_.segments[index].id, base::time_text(time),
                          shown ? "" : ", and is left out of subtitles", excerpt_of(text)));
  }

  // What was not spoken becomes a segment of its own, as does each speaker's part. An aside goes
  // with the words before it, or at the start of a line with those after it.
  void add_line(int index, Words line) {
    const bool is_long = !line.empty() && line.back().end - line.front().end > longest_line;
    for (Words rest = line; !rest.empty();) {
      const auto opening =
          std::ranges::find_if(rest, [](const auto& word) { return word.fate != Fate::aside; });
      const bool spoken = opening != rest.end() && is_spoken(*opening);
      auto end = opening + (opening != rest.end());
      const std::string* voice = nullptr;
      if (spoken) changes_speaker(*opening, voice);
      for (; end != rest.end(); ++end) {
        if (end->fate == Fate::aside) continue;
        if (changes_speaker(*end, voice)) break;
        if (is_spoken(*end) != spoken || (spoken && is_long && may_split(*opening, end[-1], *end)))
          break;
      }
      const Words part(rest.begin(), end);
      Segment& segment = add_segment(index, part);
      segment.unspoken = !spoken;
      if (!spoken) report(index, part.size() == line.size(), segment.text, segment.start, false);
      rest = rest.subspan(part.size());
    }
  }

  static bool may_split(const Script::Word& first, const Script::Word& before,
                        const Script::Word& next) {
    const double length = next.start - first.start;
    return (before.sentence != next.sentence && length > 5) ||
           (next.start - before.end > 0.4 && length > 15) || length > 30;
  }

  // A cue stays whole.
  void add_cue(int index, Words words) {
    Segment& cue = add_segment(index, words);
    cue.markup = source_.segments[index].markup;
    cue.placement = source_.segments[index].placement;
    const auto unspoken = [](const Script::Word& word) { return word.fate == Fate::unspoken; };
    if (cue.words.empty()) {
      cue.unspoken = std::ranges::any_of(words, unspoken);
      return;
    }
    for (auto first = words.begin(), end = first;
         (first = std::find_if(end, words.end(), unspoken)) != words.end();) {
      end = std::find_if_not(first, words.end(), unspoken);
      report(index, false, text_of({first, end}), cue.words[first - words.begin()].start, true);
    }
  }

  // A cue with no speech, such as a sign or "[door slams]", moves as the spoken cues around it did.
  void move_silent_cues() {
    const auto count = static_cast<int>(result_.segments.size());
    for (int first = 0, end = 0; first < count; first = ++end) {
      while (end < count && result_.segments[end].words.empty()) ++end;
      double free_from = first > 0 ? result_.segments[first - 1].end : 0;
      for (int index = first; index < end; ++index) {
        move_cue(index, first > 0 ? std::optional(first - 1) : std::nullopt,
                 end < count ? std::optional(end) : std::nullopt, free_from);
      }
    }
  }

  // It overlaps only those of its neighbours that it overlapped before.
  void move_cue(int index, std::optional<int> before, std::optional<int> after, double& free_from) {
    const std::vector<Segment>& old = source_.segments;
    Segment& cue = result_.segments[index];
    cue.start = old[index].start;
    cue.end = old[index].end;
    if (!before && !after) return;
    const int from = before ? *before : *after;
    const int to = after.value_or(from);
    const auto shift_of = [&](int spoken) {
      return result_.segments[spoken].start - old[spoken].start;
    };
    const double span = old[to].start - old[from].start;
    cue.start += std::lerp(shift_of(from), shift_of(to),
                           span > 0 ? (cue.start - old[from].start) / span : 0);

    const double length = old[index].end - old[index].start;
    const bool overlapped = index > 0 && old[index].start < old[index - 1].end;
    const double limit =
        after && old[index].end <= old[to].start ? result_.segments[to].start : result_.duration;
    cue.start =
        std::min(limit, std::max(std::min(cue.start, limit - length), overlapped ? 0 : free_from));
    cue.end = std::min(cue.start + length, limit);
    const bool shown = cue.end - cue.start >= std::min(least_cue_seconds, length / 2);
    if (!shown) cue.end = cue.start;
    if (shown) free_from = std::max(free_from, cue.end);
    cue.unspoken |= !shown;
    if (cue.unspoken) report(index, true, cue.text, cue.start, shown);
  }

  void report_unscripted() {
    const std::vector<Speech::Word>& words = speech_.words;
    for (int first = 0, end = 0; first < std::ssize(words); first = ++end) {
      std::string text;
      for (; end < std::ssize(words) && !words[end].scripted; ++end) text += words[end].text;
      if (speech_.letters.in_words(first, end) < least_unscripted_letters) continue;
      reports_.emplace(words[first].start,
                       fmt::format("the script lacks the speech from {} to {}: {}",
                                   base::time_text(words[first].start),
                                   base::time_text(words[end - 1].end), excerpt_of(text)));
    }
  }

  const Transcript& source_;
  bool timed_;
  Script script_;
  Speech speech_;
  Transcript result_;
  std::multimap<double, std::string> reports_;  // By time.
};

}  // namespace
}  // namespace pipeline

Transcript align(const Transcript& script, const Transcript& heard) {
  const auto has_words = [](const Segment& segment) { return !segment.words.empty(); };
  base::require(heard.segments.empty() || std::ranges::any_of(heard.segments, has_words),
                "the transcript has no word times to align with; make it with word timestamps",
                ErrorCode::bad_input);
  return pipeline::Assembly(script, heard).run();
}

}  // namespace harken
