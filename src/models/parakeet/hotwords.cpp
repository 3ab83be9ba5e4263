#include "models/parakeet/hotwords.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/parakeet/letters.h"

namespace harken::parakeet {
namespace {

constexpr size_t shortest_word = 4;  // That counts by itself within a phrase.
constexpr float short_list = 20;
constexpr float unsure_logprob = -0.7F;

// For a match of so many characters, with its opening space.
float worth(size_t length) {
  // In nats. Tuned on names in read English.
  constexpr float per_letter = 1.3F, most = 12;
  return length == 0 ? 0 : std::min(per_letter * static_cast<float>(length - 1), most);
}

}  // namespace

Hotwords::Hotwords(std::string_view typed) {
  std::u32string phrase, word;
  const auto add = [&](const std::u32string& text, bool whole) {
    if (std::ranges::any_of(text, is_letter)) phrases_.push_back({lowered(text), text, whole});
  };
  for (const char32_t c : base::code_points(typed) + U",") {
    const bool ends_phrase = std::u32string_view(U",;\n\r").find(c) != std::u32string_view::npos;
    if (c > U' ' && c != U'\u00a0' && c != U'\ufeff' && !ends_phrase) {
      word += c;
      continue;
    }
    // Quotation marks and full stops around a word are no part of it.
    while (!word.empty() && !is_letter(word.back())) word.pop_back();
    word.erase(word.begin(), std::ranges::find_if(word, is_letter));
    if (word.size() >= shortest_word) add(U" " + word, false);
    if (!word.empty()) phrase += U" " + word;
    word.clear();
    if (ends_phrase) add(std::exchange(phrase, {}), true);
  }
  std::ranges::stable_sort(phrases_, std::greater(), &Phrase::whole);
  std::ranges::stable_sort(phrases_, {}, &Phrase::folded);
  const auto twins = std::ranges::unique(phrases_, {}, &Phrase::folded);
  phrases_.erase(twins.begin(), twins.end());
  // Each word of a long list is less likely to be said, and more of them fit by chance.
  weight_ = 1 / (1 + std::log(std::max(1.0F, static_cast<float>(phrases_.size()) / short_list)));
}

const Hotwords::Phrase* Hotwords::starting(std::u32string_view text) const {
  const auto found = std::ranges::lower_bound(phrases_, text, std::less(), &Phrase::folded);
  return found != phrases_.end() && found->folded.starts_with(text) ? &*found : nullptr;
}

const Hotwords::Phrase* Hotwords::equal(std::u32string_view text) const {
  const Phrase* phrase = starting(text);
  return phrase != nullptr && phrase->folded.size() == text.size() ? phrase : nullptr;
}

Hotwords::Match Hotwords::after(Match match, std::string_view piece) const {
  if (empty()) return match;
  for (const char32_t c : lowered(base::code_points(piece))) {
    if (!is_letter(c) && equal(match.open) != nullptr) {
      match.earned += worth(match.open.size() - match.paid);
      match.paid = match.open.size();
    }
    match.open += c;
    // A later word may still start another.
    while (!match.open.empty() && starting(match.open) == nullptr) {
      const size_t next = std::min(match.open.find(U' ', 1), match.open.size());
      match.open.erase(0, next);
      match.paid -= std::min(match.paid, next);
    }
  }
  match.bonus = weight_ * (match.earned + worth(match.open.size() - match.paid));
  return match;
}

void Hotwords::respell(std::span<runtime::Token> tokens) const {
  if (empty()) return;
  std::u32string text;
  std::vector<float> logprobs;  // Of each character's token.
  for (const runtime::Token& token : tokens) {
    text += base::code_points(token.bytes);
    logprobs.resize(text.size(), token.logprob);
  }
  const std::u32string folded = lowered(text);
  for (size_t start = 0; start < text.size(); ++start) {
    for (size_t end = start + 1; end <= text.size(); ++end) {
      const auto part = std::u32string_view(folded).substr(start, end - start);
      if (starting(part) == nullptr) break;
      const Phrase* phrase = equal(part);
      if (phrase == nullptr || phrase->typed == part || (end < text.size() && is_letter(text[end])))
        continue;
      const bool distinct = phrase->whole && part.size() > shortest_word + 1;
      if (distinct ||
          std::ranges::min(std::span(logprobs).subspan(start, part.size())) < unsure_logprob)
        text.replace(start, part.size(), phrase->typed);
    }
  }
  for (size_t at = 0; runtime::Token & token : tokens) {
    const size_t count = base::code_points(token.bytes).size();
    token.bytes = utf8(text.substr(at, count));
    at += count;
  }
}

}  // namespace harken::parakeet
