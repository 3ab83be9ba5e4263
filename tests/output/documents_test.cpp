// Paragraphs, as Markdown shows them. tests/cli/test_documents.py reads both kinds of document.
#include <gtest/gtest.h>

#include <algorithm>

#include "samples.h"

namespace harken {
namespace {

Texts paragraphs_of(const std::vector<Segment>& segments) {
  std::istringstream file(render(transcript_of(segments), Format::md));
  Texts paragraphs;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) paragraphs.push_back(line);
  }
  return paragraphs;
}

TEST(Paragraphs, EndWithATurnOrALongPause) {
  const Transcript transcript =
      transcript_of({by("Ann", spoken("Good morning.", 1)), by("Ann", spoken("It is", 2)),
                     by("Ann", spoken("late.", 5)), by("Ann", spoken("Well.", 9)),
                     by("Bo", spoken("Yes.", 3700))});
  EXPECT_EQ(render(transcript, Format::md),
            "**[00:00:01] Ann:** Good morning. It is late.\n\n**[00:00:09]** Well.\n\n**[01:01:40] "
            "Bo:** Yes.\n");
  EXPECT_TRUE(render(transcript, Format::md, {{.offset = 60}}).starts_with("**[00:01:01] Ann:**"));
  EXPECT_EQ(render({}, Format::md), "");
}

TEST(Paragraphs, ALongSpeechIsBrokenBetweenSentences) {
  std::string text;
  for (int count = 0; count < 40; ++count) text += " We spoke of the U.S. economy for a while.";
  const Texts paragraphs = paragraphs_of({spoken(text, 0, 1)});
  ASSERT_EQ(paragraphs.size(), 3);
  EXPECT_TRUE(paragraphs[1].starts_with("**[00:02:06]** We spoke"));
  for (const std::string& paragraph : paragraphs) EXPECT_TRUE(paragraph.ends_with("a while."));
}

TEST(Paragraphs, SoIsTextWithoutPunctuationOrSpaces) {
  std::string text;
  for (int count = 0; count < 1000; ++count) text += "今日は";
  const Texts paragraphs = paragraphs_of({{.start = 0, .end = 600, .text = text}});
  std::string joined;
  for (const std::string& paragraph : paragraphs)
    joined += paragraph.substr(paragraph.find(' ') + 1);
  EXPECT_EQ(joined, text);
  EXPECT_GE(paragraphs.size(), 2);
}

}  // namespace
}  // namespace harken
