#include "pipeline/script.h"

#include <algorithm>
#include <span>

#include "base/text.h"

namespace harken::pipeline {
namespace {

constexpr double sentence_pause = 0.5;
// Less is no sentence: "Mr." must not be judged alone, nor the last word of a wrapped paragraph.
constexpr int least_sentence_letters = 10;
constexpr size_t most_label_words = 3;

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts,
                             [&](std::string_view part) { return text.find(part) != text.npos; });
}

// Which of a line's words are a speaker's name or in brackets.
std::vector<bool> find_asides(std::span<const std::string_view> words) {
  std::vector<bool> asides(words.size());
  size_t opened = words.size();
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string_view word = words[index];
    if (holds_any(word, {"(", "[", "{", "<", "（", "【"})) opened = std::min(opened, index);
    if (holds_any(word, {")", "]", "}", ">", "）", "】"})) {
      for (; opened <= index; ++opened) asides[opened] = true;
      opened = words.size();
    }
    if (index < most_label_words && (word.ends_with(':') || word.ends_with("："))) {
      std::fill_n(asides.begin(), index + 1, true);
    }
  }
  return asides;
}

bool starts_in_lower_case(std::string_view word) {
  word = base::without_margins(word);
  return !word.empty() && word[0] >= 'a' && word[0] <= 'z';
}

}  // namespace

Speech::Speech(const Transcript& heard) {
  const auto add = [this](const Word& word) {
    if (!words.empty() &&
        (ends_sentence(words.back().text) || word.start - words.back().end >= sentence_pause)) {
      letters.end_sentence();
    }
    words.push_back(word);
    letters.add_word(word.text);
  };
  for (const Segment& segment : heard.segments) {
    if (segment.unspoken) continue;
    if (segment.words.empty()) add({segment.text, segment.start, segment.end, &segment});
    for (const harken::Word& word : segment.words) add({word.word, word.start, word.end, &segment});
    letters.end_sentence();
  }
}

Script::Script(const Transcript& script) {
  int sentence = 0;
  int sentence_start = 0;  // A word.
  for (int segment = 0; segment < std::ssize(script.segments); ++segment) {
    const std::vector<std::string_view> line = words_in(script.segments[segment].text);
    const std::vector<bool> asides = find_asides(line);
    for (const std::string_view word : line) letters.add_word(word);
    const auto line_start = static_cast<int>(words.size());
    const int line_end = line_start + static_cast<int>(line.size());

    for (int index = line_start; index < line_end; ++index) {
      const bool aside = asides[index - line_start] || letters.in_words(index, index + 1) == 0;
      const Word word{line[index - line_start], segment, sentence,
                      aside ? Fate::aside : Fate::fitted};
      bool starts = false;
      if (index > 0) {
        const bool stopped = ends_sentence(words.back().text);
        const bool enough_left = letters.in_words(index, line_end) >= least_sentence_letters;
        starts = index == line_start
                     ? stopped || enough_left || !starts_in_lower_case(word.text)
                     : stopped && enough_left &&
                           letters.in_words(sentence_start, index) >= least_sentence_letters;
        starts |= words.back().fate != word.fate;
      }
      words.push_back(word);
      if (!starts) continue;
      words.back().sentence = ++sentence;
      sentence_start = index;
      letters.before[letters.word_starts[index]] = Boundary::sentence;
    }
  }
  letters.end_sentence();
}

}  // namespace harken::pipeline
