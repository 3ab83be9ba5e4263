#include "models/whisper/files/tokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <mutex>
#include <queue>
#include <tuple>
#include <unordered_map>

#include "base/text_file.h"
#include "checkpoint/bad_model.h"

namespace harken::whisper {
namespace {

// GPT-2's rule for cutting text into words, which merges never cross. Unicode's white space is
// spelt out, because PCRE2's \s also takes U+180E.
constexpr std::string_view word_pattern =
    R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\t-\r\x{85}\p{Z}\p{L}\p{N}]+)"
    R"(|[\t-\r\x{85}\p{Z}]+(?![^\t-\r\x{85}\p{Z}])|[\t-\r\x{85}\p{Z}]+)";

PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

}  // namespace

// Built on first use: most runs have no prompt, and only decode.
struct Tokenizer::Encoder {
  std::once_flag built;
  std::unordered_map<std::string_view, int> ranks;
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> words{nullptr, pcre2_code_free};

  void build(const std::vector<std::string>& pieces) {
    ranks.reserve(pieces.size());
    for (int token = 0; token < std::ssize(pieces); ++token) ranks.emplace(pieces[token], token);
    int error = 0;
    PCRE2_SIZE offset = 0;
    words.reset(pcre2_compile(units(word_pattern), word_pattern.size(), PCRE2_UTF | PCRE2_ANCHORED,
                              &error, &offset, nullptr));
    if (!words) throw Error(ErrorCode::io, "the PCRE2 library was built without Unicode support");
  }

  // Joins the neighbours that make the lowest-ranked token, leftmost first, until none make one.
  void merge(std::string_view word, std::vector<int>& tokens) const {
    constexpr size_t absorbed = 0;
    std::vector<size_t> next(word.size());  // Where the part that starts here ends.
    std::vector<size_t> previous(word.size());
    using Pair = std::tuple<int, size_t, size_t>;  // Rank, begin, end.
    std::priority_queue<Pair, std::vector<Pair>, std::greater<>> pairs;
    const auto pair_end = [&](size_t begin) {
      return next[begin] == absorbed || next[begin] == word.size() ? absorbed : next[next[begin]];
    };
    const auto offer = [&](size_t begin) {
      const size_t end = pair_end(begin);
      if (end == absorbed) return;
      const auto found = ranks.find(word.substr(begin, end - begin));
      if (found != ranks.end()) pairs.emplace(found->second, begin, end);
    };

    for (size_t i = 0; i < word.size(); ++i) {
      next[i] = i + 1;
      previous[i] = i - 1;
    }
    for (size_t i = 0; i < word.size(); ++i) offer(i);
    while (!pairs.empty()) {
      const auto [rank, begin, end] = pairs.top();
      pairs.pop();
      if (pair_end(begin) != end) continue;
      next[next[begin]] = absorbed;
      next[begin] = end;
      if (end < word.size()) previous[end] = begin;
      offer(begin);
      if (begin > 0) offer(previous[begin]);
    }
    for (size_t begin = 0; begin < word.size(); begin = next[begin]) {
      const auto found = ranks.find(word.substr(begin, next[begin] - begin));
      if (found == ranks.end())
        checkpoint::bad_model("the model's vocabulary lacks a token for a single byte");
      tokens.push_back(found->second);
    }
  }
};

Tokenizer::Tokenizer(std::vector<std::string> pieces, const SpecialTokens& special)
    : pieces_(std::move(pieces)), special_(special), encoder_(std::make_unique<Encoder>()) {
  pieces_.resize(special.end);
}

Tokenizer::~Tokenizer() = default;

std::vector<int> Tokenizer::encode(std::string_view text) const {
  std::vector<int> tokens;
  const std::string valid = base::whole_characters(text);
  if (valid.empty()) return tokens;
  std::call_once(encoder_->built, [this] { encoder_->build(pieces_); });

  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  for (std::string_view rest = valid; !rest.empty();) {
    if (pcre2_match(encoder_->words.get(), units(rest), rest.size(), 0, PCRE2_NO_UTF_CHECK,
                    match.get(), nullptr) < 0) {
      throw Error(ErrorCode::too_large, "the text is too long to cut into words; shorten it");
    }
    const std::string_view word = rest.substr(0, pcre2_get_ovector_pointer(match.get())[1]);
    if (const auto whole = encoder_->ranks.find(word); whole != encoder_->ranks.end()) {
      tokens.push_back(whole->second);
    } else {
      encoder_->merge(word, tokens);
    }
    rest.remove_prefix(word.size());
  }
  return tokens;
}

std::string_view Tokenizer::piece(int token) const {
  return token >= 0 && token < special_.end ? pieces_[token] : std::string_view();
}

std::string Tokenizer::decode(std::span<const int> tokens) const {
  std::string bytes;
  for (const int token : tokens) bytes += piece(token);
  return base::whole_characters(bytes);
}

}  // namespace harken::whisper
