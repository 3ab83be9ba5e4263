#include "models/parakeet/text.h"

#include <algorithm>
#include <set>
#include <span>

#include "models/parakeet/languages.h"
#include "models/parakeet/letters.h"

namespace harken::parakeet {
namespace {

using runtime::Token;

// A phrase ends at a gap this long, which lets the review see speech that got no text.
constexpr double longest_gap = 1;
// In seconds. A shorter phrase does not end at a full stop, and a longer one ends at a comma too.
constexpr double shortest_sentence = 1.5, longest_sentence = 10;
// Of the mean log-probability. Clear speech is above -0.25, and nine in ten clips in other
// languages are below -0.4.
constexpr double garbled_below = -0.4, doubtful_below = -0.5, noise_below = -0.7;
constexpr double plain_language = 0.99;
constexpr size_t fewest_judged = 6;  // Tokens in a phrase.

bool has_letters(const Token& token) {
  return std::ranges::any_of(base::code_points(token.bytes), is_letter);
}

bool ends_phrase(const runtime::Phrase& phrase, const Token& next) {
  if (!next.bytes.starts_with(' ')) return false;
  const std::string& last = phrase.tokens.back().bytes;
  const double length = phrase.span.length();
  return next.span.start - phrase.span.end >= longest_gap ||
         (length >= shortest_sentence && last.find_first_of(".?!") != std::string::npos) ||
         (length >= longest_sentence && last.ends_with(','));
}

double mean_logprob(std::span<const Token> tokens) {
  double sum = 0;
  for (const Token& token : tokens) sum += token.logprob;
  return tokens.empty() ? 0 : sum / static_cast<double>(tokens.size());
}

// Empty unless the text is plainly in one language, or plainly not in the window's.
std::string language_shown(const std::vector<runtime::LanguageGuess>& guesses,
                           const std::string& usual) {
  const auto found = std::ranges::find(guesses, usual, &runtime::LanguageGuess::code);
  const double as_usual = (found == guesses.end() ? guesses.back() : *found).probability;
  const bool plain = guesses[0].probability >= plain_language || as_usual <= 1 - plain_language;
  return plain ? guesses[0].code : "";
}

// A whole sentence shows its language, unless it has the words of two.
bool is_blend(const runtime::Phrase& phrase) {
  constexpr size_t sentence_tokens = 20;
  constexpr double unsure_below = -0.1;
  return phrase.language.empty() && phrase.tokens.size() >= sentence_tokens &&
         phrase.logprob < unsure_below;
}

}  // namespace

void tidy(std::vector<Token>& tokens) {
  const auto edge = [&](size_t index, bool last) {
    if (index >= tokens.size() || tokens[index].bytes.empty() ||
        tokens[index].bytes == unknown_piece)
      return Script::none;
    const std::u32string text = base::code_points(tokens[index].bytes);
    return script_of(last ? text.back() : text.front());
  };
  for (size_t i = 0; i < tokens.size(); ++i) {
    Token& token = tokens[i];
    // The vocabulary has no final sigma and no yo. Other unknowns are quotation marks and brackets.
    if (token.bytes == unknown_piece) {
      const Script before = edge(i - 1, true);
      token.bytes = before == Script::greek ? "ς" : before == Script::cyrillic ? "ё" : "";
    }
    const bool spoken = has_letters(token) || token.bytes.starts_with(' ');
    if (i > 0 && !spoken) token.span = {tokens[i - 1].span.end, tokens[i - 1].span.end};
    if (i > 0 && spoken) {
      for (size_t j = i; j > 0 && tokens[j - 1].span.end > token.span.start; --j) {
        runtime::Span& earlier = tokens[j - 1].span;
        earlier = {std::min(earlier.start, token.span.start), token.span.start};
      }
    }
  }
  // A window may open with the full stop of a sentence that it did not hear.
  const auto first = std::ranges::find_if(tokens, [](const Token& token) {
    return has_letters(token) || token.bytes.starts_with(' ');
  });
  tokens.erase(tokens.begin(), first);
  if (!tokens.empty() && !tokens[0].bytes.starts_with(' ')) tokens[0].bytes.insert(0, " ");
}

runtime::Heard report(std::vector<Token> tokens, const runtime::Request& request,
                      const std::vector<std::string>& languages) {
  std::string text;
  for (const Token& token : tokens) text += token.bytes;
  const double logprob = mean_logprob(tokens);
  runtime::Heard heard{.aligned = true,
                       .quality = {.avg_logprob = logprob,
                                   .compression_ratio = runtime::compression_ratio(text),
                                   .silent = tokens.empty(),
                                   .maybe_silent = logprob < doubtful_below,
                                   .surely_silent = tokens.empty() || logprob < noise_below,
                                   .doubtful = logprob < doubtful_below}};
  const std::vector<runtime::LanguageGuess> guesses =
      languages.size() > 1 ? read_language(text, request.candidates)
                           : std::vector{runtime::LanguageGuess{languages[0], 1}};
  heard.written = guesses.front();
  heard.language = request.language.empty() ? heard.written.code : request.language;
  if (request.language.empty()) heard.guesses = guesses;

  for (Token& token : tokens) {
    if (heard.phrases.empty() || ends_phrase(heard.phrases.back(), token))
      heard.phrases.push_back({.span = token.span, .closed = true});
    heard.phrases.back().span.end = token.span.end;
    heard.phrases.back().tokens.push_back(std::move(token));
  }
  std::set<std::string> shown;
  for (runtime::Phrase& phrase : heard.phrases) {
    phrase.logprob = mean_logprob(phrase.tokens);
    phrase.garbled = phrase.tokens.size() >= fewest_judged && phrase.logprob < garbled_below;
    heard.quality.doubtful |= phrase.garbled;
    if (languages.size() == 1 || phrase.garbled || phrase.tokens.size() < fewest_judged) continue;
    text.clear();
    for (const Token& token : phrase.tokens) text += token.bytes;
    phrase.language = language_shown(read_language(text, request.candidates), heard.language);
    if (!phrase.language.empty()) shown.insert(phrase.language);
    heard.mixed |= shown.size() > 1 || is_blend(phrase);
  }
  return heard;
}

}  // namespace harken::parakeet
