#include "pipeline/review.h"

#include <gtest/gtest.h>

namespace harken::pipeline {
namespace {

TEST(Review, HearsNoTimedWordASecondTime) {
  const Window window = Window::from(std::vector<float>(size_t{3} * sample_rate, 0.1F), 0);
  for (const double start : {0.0, 1.4, 2.9}) {
    const runtime::Phrase word{
        .tokens = {{.bytes = " Yes"}}, .span = {start, start + 0.1}, .closed = true};
    const Review result =
        review(window, {.phrases = {word}, .aligned = true}, {.last_chance = false});
    EXPECT_EQ(result.phrases.size(), 1U);
    EXPECT_FALSE(result.missed.empty());
    for (const auto [first, last] : result.missed) {
      EXPECT_TRUE(last <= window.frame_at(start) || first >= window.frame_at(start + 0.1)) << start;
    }
  }
}

runtime::Phrase phrase_of(Span span, size_t tokens, const std::string& bytes) {
  return {.tokens = std::vector<runtime::Token>(tokens, {.bytes = bytes}),
          .span = span,
          .closed = true};
}

Window speech_of(size_t seconds) {
  return Window::from(std::vector<float>(seconds * sample_rate, 0.1F), 0);
}

TEST(Review, HearsTheSentencesOfAMixtureOneByOne) {
  const Window window = speech_of(12);
  for (const bool mixed : {false, true}) {
    const runtime::Heard heard{
        .phrases = {phrase_of({0, 3.8}, 16, " a"), phrase_of({4.2, 7.8}, 16, " a"),
                    phrase_of({8.2, 12}, 16, " a")},
        .mixed = mixed};
    EXPECT_EQ(review(window, heard, {}).phrases.size(), 3U);
    const auto [phrases, missed] = review(window, heard, {.last_chance = false});
    EXPECT_EQ(phrases.size(), mixed ? 0U : 3U);
    ASSERT_EQ(missed.size(), mixed ? 3U : 0U);
    for (size_t i = 0; i < missed.size(); ++i) {
      EXPECT_NEAR(missed[i].first * frame_seconds, 4 * i, 0.2);
      EXPECT_EQ(missed[i].last, i < 2 ? missed[i + 1].first : window.size());
    }
  }
}

TEST(Review, HoldsALonePhraseAgainstThePaceAroundIt) {
  const auto is_kept = [](size_t tokens, const std::string& bytes, double pace) {
    const runtime::Heard heard{.phrases = {phrase_of({0, 10}, tokens, bytes)}};
    return !review(speech_of(10), heard, {.last_chance = false, .pace = pace}).phrases.empty();
  };
  EXPECT_TRUE(is_kept(18, " a", 0));
  EXPECT_FALSE(is_kept(18, " a", 4));
  EXPECT_TRUE(is_kept(28, " a", 6));
  EXPECT_FALSE(is_kept(28, "我", 6));
  EXPECT_TRUE(is_kept(28, "我", 3));
}

}  // namespace
}  // namespace harken::pipeline
