// whisper.cpp's layouts, for text that no model can be made to say on demand.
#include <gtest/gtest.h>

#include "server/whisper_cpp/layouts.h"

namespace harken::whisper_cpp {
namespace {

std::vector<std::string> split_texts(const Segment& segment, const Settings& settings) {
  std::vector<std::string> texts;
  for (const Passage& passage : passages_of(segment, settings)) texts.push_back(passage.text);
  return texts;
}

std::string written(Layout layout, const std::string& text) {
  return entry(layout, {}, passages_of({.start = 1, .end = 2, .text = text}, {}).front(), 0);
}

TEST(WhisperCpp, SplitsBetweenTokensOrWordsButNeverInsideACharacter) {
  const Segment segment{
      .words = {{" Grüße", 0, 1, 1, {{1, " Gr\xC3", 0, 0.4}, {2, "\xBC", 0.4}, {3, "ße", 0.5}}},
                {" dir", 1.5, 2, 1, {{4, " dir", 1.2, 2.5}}}}};
  using Texts = std::vector<std::string>;
  EXPECT_EQ(split_texts(segment, {.max_length = 1}), (Texts{" Grü", "ße", " dir"}));
  EXPECT_EQ(split_texts(segment, {.max_length = 1, .split_on_word = true}),
            (Texts{" Grüße", " dir"}));
  EXPECT_EQ(split_texts(segment, {.max_length = 10}), Texts{" Grüße dir"});

  const std::vector<Passage> passages = passages_of(segment, {.max_length = 1});
  EXPECT_EQ(passages[0].pieces[0].ids, (std::vector{1, 2}));
  EXPECT_EQ(std::pair(passages[1].start, passages[1].end), std::pair(int64_t{500}, int64_t{1000}));
  EXPECT_EQ(std::pair(passages[2].start, passages[2].end), std::pair(int64_t{1500}, int64_t{2000}));
}

TEST(WhisperCpp, TextStaysText) {
  EXPECT_EQ(written(Layout::csv, " =SUM(\"a\")"), "1000,2000,\"' =SUM(\"\"a\"\")\"\n");
  EXPECT_EQ(written(Layout::vtt, " <b> &\n\n-->"),
            "00:00:01.000 --> 00:00:02.000\n &lt;b&gt; &amp;  --&gt;\n\n");
  EXPECT_EQ(written(Layout::srt, "<b>"), "1\n00:00:01,000 --> 00:00:02,000\n<\u2060b>\n\n");
  EXPECT_EQ(written(Layout::lrc, "[00:09.00]"), "[00:01.00][\u206000:09.00]\n");
  EXPECT_EQ(entry(Layout::karaoke, {}, {.end = 500, .pieces = {{.text = "{\\N}", .end = 500}}}, 0),
            "Dialogue: 0,0:00:00.00,0:00:00.50,Default,,0,0,0,,{\\k50}\\{\\\u2060N\\}\n");
}

}  // namespace
}  // namespace harken::whisper_cpp
