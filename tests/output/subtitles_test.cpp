#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "harken/error.h"
#include "samples.h"

namespace harken {
namespace {

TEST(Subtitles, BreakAtSentencesAndClauses) {
  const auto cues = shape(transcript_of({spoken(
      "We left the harbour before dawn, while the town was still asleep. Nobody saw us go, and the "
      "wind was with us all day.",
      1)}));
  EXPECT_EQ(texts_of(cues),
            (Texts{"We left the harbour before dawn,|while the town was still asleep.",
                   "Nobody saw us go,|and the wind was with us all day."}));
}

TEST(Subtitles, KeepATitleAndAnArticleWithWhatFollows) {
  const auto cues = shape(transcript_of({spoken("They sent for Dr. Lee at the old mill", 0)}),
                          {.max_line_width = 27});
  EXPECT_EQ(texts_of(cues), Texts{"They sent for Dr. Lee|at the old mill"});
}

TEST(Subtitles, JoinSegmentsThatSplitASentence) {
  const auto cues = shape(transcript_of({spoken("It was", 0), spoken("a fine day.", 0.7)}));
  EXPECT_EQ(texts_of(cues), Texts{"It was a fine day."});
}

TEST(Subtitles, NeverCoverAPause) {
  const auto cues = shape(transcript_of({spoken("It was", 0), spoken("a fine day.", 9)}));
  ASSERT_EQ(cues.size(), 2);
  EXPECT_EQ(cues[0].end_ms, 800);
  EXPECT_EQ(cues[1].start_ms, 9000);
}

TEST(Subtitles, StayLongEnoughToReadButNotPastTheEnd) {
  const Segment hurried = spoken("Extraordinarily uncharacteristic", 2, 0.2);
  EXPECT_EQ(shape(transcript_of({hurried}))[0].end_ms, 2000 + 32 * 50 + 1);
  EXPECT_EQ(shape(transcript_of({hurried}, 2.5))[0].end_ms, 2500);
}

TEST(Subtitles, CountChineseInColumnsAndKeepPunctuationOffTheStartOfALine) {
  const Segment segment{.start = 0, .end = 6, .text = "今天天气很好，我们去公园散步。"};
  EXPECT_EQ(texts_of(shape(transcript_of({segment}), {.max_line_width = 16})),
            Texts{"今天天气很好，|我们去公园散步。"});
  for (const Cue& cue : shape(transcript_of({segment}), {.max_line_width = 4})) {
    for (const auto& line : cue.lines) {
      EXPECT_LE(display_columns(text_of(line)), 4);
      EXPECT_FALSE(text_of(line).starts_with("，") || text_of(line).starts_with("。"));
    }
  }
}

TEST(Subtitles, TheNarrowestLinesHoldWholeCharacters) {
  const Segment segment{.start = 0, .end = 4, .text = "日e\u0301👩\u200D🚀本"};
  EXPECT_EQ(texts_of(shape(transcript_of({segment}), {.max_line_width = 1, .max_line_count = 1})),
            (Texts{"日", "e\u0301", "👩\u200D🚀", "本"}));
}

TEST(Subtitles, ACorrectedTextKeepsTheTimesOfItsOtherWords) {
  Segment segment = spoken("won too three for five", 10, 1);
  segment.text = " One, two three four five";
  EXPECT_FALSE(words_match_text(segment));
  const auto cues = shape(transcript_of({segment}), {.max_words = 1});
  ASSERT_EQ(texts_of(cues), (Texts{"One,", "two", "three", "four", "five"}));
  EXPECT_EQ(cues[2].start_ms, 12000);
  EXPECT_EQ(cues[4].start_ms, 14000);
}

TEST(Subtitles, OverlappingSpeakersGetCuesOfTheirOwn) {
  const auto cues =
      shape(transcript_of({by("A", spoken("I was about to say something", 0)),
                           by("B", spoken("Go on", 1)), by("A", spoken("else", 2.1))}));
  ASSERT_EQ(texts_of(cues), (Texts{"I was about to say something", "Go on", "else"}));
  EXPECT_EQ(cues[1].speaker, "B");
  EXPECT_EQ(cues[0].end_ms, 2100);
}

TEST(Subtitles, HoldBackOnlyAFewCues) {
  SubtitleShaper shaper;
  size_t released = 0;
  for (int index = 0; index < 500; ++index) {
    released +=
        shaper.add(spoken("Here is one more sentence of nine words, friend.", index * 3.2)).size();
  }
  EXPECT_GE(released, 495);
}

TEST(Subtitles, RefuseLimitsOfZero) { EXPECT_THROW(SubtitleShaper({.max_line_count = 0}), Error); }

// Words of every kind, some with no length and some very long.
Transcript random_transcript(std::mt19937& random) {
  static constexpr std::array words{
      " the",     " ship,", " sailed.",
      "-like",    "公园",   "。",
      " Really?", " a",     " pneumonoultramicroscopicsilicovolcanoconiosis"};
  static constexpr std::array lengths{0.0, 0.1, 0.2, 0.3, 0.3, 0.5, 0.5, 0.9, 9.0};
  Transcript transcript;
  for (int count = 0; count < 12; ++count) {
    Segment segment{.start = transcript.duration += lengths.at(random() % lengths.size())};
    for (size_t left = 1 + random() % 15; left > 0; --left) {
      const double start = transcript.duration;
      transcript.duration += lengths.at(random() % lengths.size());
      segment.words.push_back({words.at(random() % words.size()), start, transcript.duration});
      segment.text += segment.words.back().word;
    }
    segment.end = transcript.duration;
    transcript.segments.push_back(segment);
  }
  return transcript;
}

TEST(Subtitles, LimitsHoldAndNoTextIsLostOnRandomSpeech) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    SCOPED_TRACE(round);
    const Transcript transcript = random_transcript(random);
    const SubtitleOptions options{.max_line_width = 2 + round % 50,
                                  .max_line_count = 1 + round % 3};
    std::string shown;
    int64_t previous_end = 0;
    for (const Cue& cue : shape(transcript, options)) {
      ASSERT_GE(cue.start_ms, previous_end);
      ASSERT_GT(cue.end_ms, cue.start_ms);
      ASSERT_LE(cue.end_ms - cue.start_ms, 7000);
      ASSERT_LE(cue.lines.size(), options.max_line_count);
      for (const auto& line : cue.lines) {
        ASSERT_LE(display_columns(text_of(line)), options.max_line_width);
        shown += text_of(line);
      }
      previous_end = cue.end_ms;
    }
    ASSERT_LE(previous_end, transcript.duration * 1000 + 1e-3);
    std::string said = transcript.text();
    std::erase(said, ' ');
    std::erase(shown, ' ');
    ASSERT_EQ(shown, said);
  }
}

}  // namespace
}  // namespace harken
