#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace harken::whisper {

inline constexpr double timestamp_seconds = 0.02;

// Text tokens lie below `end`, and timestamps run from `first_timestamp` in steps of that length.
struct SpecialTokens {
  int end = 0;
  int start = 0;
  int first_language = 0;  // In the order of languages().
  int language_count = 0;
  int translate = 0;
  int transcribe = 0;
  int start_of_lm = 0;
  int previous = 0;
  int no_speech = 0;
  int no_timestamps = 0;
  int first_timestamp = 0;
};

// Byte-level byte-pair encoding. Safe to use from several threads.
class Tokenizer {
 public:
  // `pieces` are the bytes of each text token, by id; ids are also the merge ranks.
  Tokenizer(std::vector<std::string> pieces, const SpecialTokens& special);
  ~Tokenizer();

  [[nodiscard]] const SpecialTokens& special() const { return special_; }
  // Text that looks like a special token stays text.
  [[nodiscard]] std::vector<int> encode(std::string_view text) const;
  // A token's bytes, which may be part of a character; empty for all but text tokens.
  [[nodiscard]] std::string_view piece(int token) const;
  // The text tokens as valid UTF-8: bytes that make no whole character are left out.
  [[nodiscard]] std::string decode(std::span<const int> tokens) const;

 private:
  struct Encoder;
  std::vector<std::string> pieces_;
  SpecialTokens special_;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace harken::whisper
