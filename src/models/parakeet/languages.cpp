// Naive Bayes on cues that tell the languages apart: letters, frequent words and endings.
#include "models/parakeet/languages.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <unordered_map>

#include "models/parakeet/language_cues.h"

namespace harken::parakeet {
namespace {

// In nats, for each time that a cue occurs.
constexpr double for_word = 2.2, for_ending = 1.1, for_run = 1, for_own_letter = 0.4,
                 for_foreign_letter = -2.5;
// Short phrases have few cues, so it counts how widely a language is spoken.
constexpr double for_english = 1.5, for_large = 0.7;
constexpr std::array large{"de", "es", "fr", "it", "pl", "pt", "ru"};
constexpr size_t longest_ending = 5, longest_run = 3, most_guesses = 5;

// Which languages have each word or ending.
const std::unordered_map<std::u32string, std::vector<size_t>>& owners() {
  static const auto table = [] {
    std::unordered_map<std::u32string, std::vector<size_t>> all;
    for (size_t i = 0; i < language_cues.size(); ++i) {
      std::istringstream cues(language_cues[i].words);
      for (std::string cue; cues >> cue;) all[base::code_points(cue)].push_back(i);
    }
    return all;
  }();
  return table;
}

Script script_of(const LanguageCues& language) {
  const Script script = parakeet::script_of(language.letters);
  return script == Script::none ? Script::latin : script;
}

using Scores = std::array<double, language_cues.size()>;

void add_word(const std::u32string& word, Scores& scores) {
  const auto credit = [&](const std::u32string& cue, double weight) {
    const auto found = owners().find(cue);
    if (found == owners().end()) return;
    for (const size_t language : found->second) scores[language] += weight;
  };
  credit(word, for_word);
  for (size_t length = 1; length <= longest_ending && length + 1 < word.size(); ++length)
    credit(U"-" + word.substr(word.size() - length), for_ending);
  for (size_t start = 0; start < word.size(); ++start) {
    for (size_t length = 1; length <= std::min(longest_run, word.size() - start); ++length)
      credit(U"*" + word.substr(start, length), for_run);
  }
  for (size_t i = 0; i < scores.size(); ++i) {
    const LanguageCues& language = language_cues[i];
    // Names and loan words count once, however long they are.
    if (parakeet::script_of(word) != script_of(language)) {
      scores[i] += 2 * for_foreign_letter;
      continue;
    }
    for (const char32_t c : word) {
      if (c < 0x80) continue;
      const bool own = language.letters.find(c) != std::u32string_view::npos;
      scores[i] += !own ? for_foreign_letter : c < 0x370 ? for_own_letter : 0;
    }
  }
}

}  // namespace

std::vector<std::string> languages_of(const std::vector<std::string>& pieces) {
  std::array<size_t, 5> counts{};
  for (const std::string& piece : pieces) ++counts.at(static_cast<size_t>(script_of(piece)));
  if (counts[static_cast<size_t>(Script::other)] > pieces.size() / 2) return {"ja"};
  if (counts[static_cast<size_t>(Script::cyrillic)] == 0) return {"en"};
  return european_languages();
}

std::vector<std::string> european_languages() {
  std::vector<std::string> codes;
  codes.reserve(language_cues.size());
  for (const LanguageCues& language : language_cues) codes.emplace_back(language.code);
  return codes;
}

Script script_of_language(std::string_view code) {
  const auto* const found = std::ranges::find(language_cues, code, &LanguageCues::code);
  return found == language_cues.end() ? Script::none : script_of(*found);
}

std::vector<runtime::LanguageGuess> read_language(std::string_view text,
                                                  const std::vector<std::string>& candidates) {
  Scores scores{for_english};
  for (size_t i = 0; i < scores.size(); ++i)
    scores[i] += for_large * static_cast<double>(std::ranges::count(large, language_cues[i].code));
  std::u32string word;
  for (const char32_t c : lowered(base::code_points(text)) + U" ") {
    if (script_of(c) != Script::none) {
      word += c;
    } else if (!word.empty()) {
      add_word(word, scores);
      word.clear();
    }
  }
  for (size_t i = 0; i < scores.size() && !candidates.empty(); ++i) {
    if (std::ranges::count(candidates, language_cues[i].code) == 0) scores[i] = -1e9;
  }
  const double top = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - top);
  std::vector<runtime::LanguageGuess> guesses;
  guesses.reserve(scores.size());
  for (size_t i = 0; i < scores.size(); ++i)
    guesses.push_back({std::string(language_cues[i].code), scores[i] / total});
  std::ranges::stable_sort(guesses, std::greater(), &runtime::LanguageGuess::probability);
  guesses.resize(candidates.empty() ? most_guesses : std::min(most_guesses, candidates.size()));
  return guesses;
}

}  // namespace harken::parakeet
