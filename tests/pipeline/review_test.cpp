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

}  // namespace
}  // namespace harken::pipeline
