// Reading speed, least duration, the gap between cues, and the offset.
#include <gtest/gtest.h>

#include <random>

#include "harken/error.h"
#include "samples.h"

namespace harken {
namespace {

using Times = std::vector<std::pair<int64_t, int64_t>>;

Segment typed(double start, double end, size_t letters) {
  return {.start = start, .end = end, .text = std::string(letters, 'a')};
}

// Of the SRT file, as our own reader finds them.
Times times_of(const std::vector<Segment>& segments, const SubtitleOptions& options,
               Texts* warnings = nullptr) {
  const auto keep = [&](const std::string& text) {
    ASSERT_NE(warnings, nullptr) << text;
    warnings->push_back(text);
  };
  Times times;
  const std::string file =
      render(transcript_of(segments), Format::srt, {.subtitles = options, .on_warning = keep});
  for (const Segment& cue : parse_transcript(file).segments) {
    times.emplace_back(std::llround(1000 * cue.start), std::llround(1000 * cue.end));
  }
  return times;
}

TEST(Rules, ACueStaysLongerAndThenComesEarlier) {
  const std::vector cues{typed(1, 2, 20), typed(5, 6, 20), typed(6.8, 9, 5)};
  EXPECT_EQ(times_of(cues, {}), (Times{{1000, 2000}, {5000, 6000}, {6800, 9000}}));
  EXPECT_EQ(times_of(cues, {.max_reading_speed = 10, .min_gap = 0.1}),
            (Times{{1000, 3000}, {4700, 6700}, {6800, 9000}}));
  EXPECT_EQ(times_of({typed(1, 1.2, 2)}, {.min_seconds = 1.5}), (Times{{1000, 2500}}));
}

TEST(Rules, ACueThatCannotKeepThemIsReported) {
  Texts warnings;
  EXPECT_EQ(times_of({typed(60, 64.8, 5), typed(65, 66, 40), typed(66, 69, 5)},
                     {.max_reading_speed = 10, .min_gap = 0.1}, &warnings),
            (Times{{60000, 64800}, {64900, 65900}, {66000, 69000}}));
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].starts_with("1 cue is too brief"));
  EXPECT_NE(warnings[0].find("1:05"), std::string::npos);
}

TEST(Rules, TheLeadCountsFromTheSpeech) {
  for (const char* markup : {"", "Far too much to read."}) {
    for (const auto& [start, expected] : {std::pair{4.8, 4500}, {4.5, 4500}, {4.2, 4200}}) {
      Segment early = spoken("Far too much to read.", 5, 0.1);
      early.start = start;
      early.markup = markup;
      Texts warnings;
      EXPECT_EQ(times_of({early, typed(5.5, 9, 5)}, {.max_reading_speed = 10}, &warnings)[0].first,
                expected);
    }
  }
}

TEST(Rules, NoCueOutlastsARecordingWhoseLengthIsKnown) {
  const auto end_of = [](const std::vector<Segment>& segments, double duration) {
    const std::string file =
        render(transcript_of(segments, duration), Format::srt, {{.min_seconds = 3}});
    return parse_transcript(file).segments.back().end;
  };
  Segment moved = spoken("The end.", 8.2, 0.4);
  moved.start = 8;
  moved.end = 9;
  EXPECT_EQ(end_of({moved}, 9), 9);
  EXPECT_EQ(end_of({spoken("Hello.", 1), typed(8, 9, 5)}, 9), 9);
  EXPECT_EQ(end_of({typed(8, 9, 5)}, 9.0004), 9);
  EXPECT_EQ(end_of({typed(8, 9, 5)}, 10), 10);
  EXPECT_EQ(end_of({typed(8, 9, 5)}, 9), 11);
}

TEST(Rules, OverlappingCuesStayTogether) {
  EXPECT_EQ(times_of({typed(1, 9, 5), typed(2, 3, 5)}, {.min_gap = 0.1}),
            (Times{{1000, 9000}, {2000, 3000}}));
}

TEST(Rules, TheOffsetMovesEveryTime) {
  const std::vector cues{typed(1, 2, 5), typed(3, 5, 5), typed(6, 7, 5)};
  EXPECT_EQ(times_of(cues, {.offset = 36000}).back(), (Times::value_type{36006000, 36007000}));
  Texts warnings;
  EXPECT_EQ(times_of(cues, {.offset = -4}, &warnings), (Times{{0, 1000}, {2000, 3000}}));
  EXPECT_EQ(warnings, Texts{"1 cue is before zero with this offset, and left out"});
  EXPECT_EQ(render(transcript_of({spoken("A b", 1, 1)}), Format::lrc, {{.offset = 60}, true}),
            "[01:01.00]<01:01.00>A <01:02.00>b\n[01:03.00]\n");
  EXPECT_THROW(times_of(cues, {.offset = NAN}), Error);
}

TEST(Rules, NoRuleIsBrokenWhileThereIsSilenceToUse) {
  const SubtitleOptions options{.min_seconds = 1, .max_reading_speed = 15, .min_gap = 0.08};
  std::mt19937 random(3);
  Transcript transcript = transcript_of({}, 1e6);
  for (double time = 1; transcript.segments.size() < 500;) {
    std::string text;
    for (size_t word = random() % 12; word > 0; --word) text += " word";
    transcript.segments.push_back(
        spoken(text + " end.", time, 0.2 + 0.02 * static_cast<double>(random() % 10)));
    time = transcript.segments.back().end + 0.15 * static_cast<double>(random() % 8);
  }
  const std::vector<Cue> cues = shape(transcript, options);
  const Texts texts = texts_of(cues);
  size_t early = 0;
  for (size_t index = 1; index + 1 < cues.size(); ++index) {
    const Cue& cue = cues[index];
    const int64_t lead = cue.lines[0][0].start_ms - cue.start_ms;
    const int64_t before = cue.start_ms - cues[index - 1].end_ms;
    const int64_t after = cues[index + 1].start_ms - cue.end_ms;
    ASSERT_GE(before, 80);
    ASSERT_TRUE(lead >= 0 && lead <= 500);
    ASSERT_GE(cue.end_ms, cue.lines.back().back().end_ms - 80);
    early += lead > 0;
    if (15 * (cue.end_ms - cue.start_ms) >= 1000 * std::max<int64_t>(std::ssize(texts[index]), 15))
      continue;
    ASSERT_EQ(after, 80) << index;
    ASSERT_TRUE(before == 80 || lead == 500) << index;
  }
  EXPECT_GT(early, 10);
}

}  // namespace
}  // namespace harken
