// Subtitles keep to the times and overlaps that a person wrote.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "samples.h"

namespace harken {
namespace {

struct Shown {
  int64_t start;
  int64_t end;
  std::string text;
  bool operator==(const Shown&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Shown& cue) {
    return out << cue.start << '-' << cue.end << ' ' << cue.text;
  }
};
using Showings = std::vector<Shown>;

int64_t read_time(const std::string& text) {
  const auto field = [&](size_t at) { return std::stoll(text.substr(at)); };
  return ((field(0) * 60 + field(3)) * 60 + field(6)) * 1000 + field(9);
}

// The cues of the SRT file, with their lines joined by spaces.
Showings srt(const Transcript& transcript, const OutputOptions& options = {}) {
  std::istringstream file(render(transcript, Format::srt, options));
  Showings cues;
  for (std::string line; std::getline(file, line) && std::getline(file, line);) {
    Shown& cue = cues.emplace_back(Shown{read_time(line), read_time(line.substr(17)), ""});
    while (std::getline(file, line) && !line.empty()) {
      cue.text += (cue.text.empty() ? "" : " ") + line;
    }
  }
  return cues;
}

Segment typed(double start, double end, const std::string& text) {
  return {.start = start, .end = end, .text = text};
}

Segment moved(Segment segment, double start, double end) {
  segment.start = start;
  segment.end = end;
  return segment;
}

TEST(WrittenTimes, AMovedSegmentTakesItsWordsAlong) {
  const Segment segment = spoken("Good morning to you.", 10, 0.5);
  for (const auto& [start, end] : std::vector<std::pair<int64_t, int64_t>>{{20000, 22000},
                                                                           {0, 2000},
                                                                           {10500, 12000},
                                                                           {10000, 10400},
                                                                           {9000, 12000},
                                                                           {10000, 15000},
                                                                           {30000, 36000},
                                                                           {10000, 100000}}) {
    const Segment edited =
        moved(segment, static_cast<double>(start) / 1000, static_cast<double>(end) / 1000);
    EXPECT_EQ(srt(transcript_of({edited})), (Showings{{start, end, "Good morning to you."}}));
  }
}

TEST(WrittenTimes, HighlightsMoveTooAndStayPutWhenOnlyTheEndIsLater) {
  const Segment segment = spoken("Good morning.", 10, 0.5);
  EXPECT_EQ(
      srt(transcript_of({moved(segment, 20, 21)}), {.highlight_words = true}),
      (Showings{{20000, 20500, "<u>Good</u> morning."}, {20500, 21000, "Good <u>morning.</u>"}}));
  EXPECT_EQ(
      srt(transcript_of({moved(segment, 10, 14)}), {.highlight_words = true}),
      (Showings{{10000, 10500, "<u>Good</u> morning."}, {10500, 14000, "Good <u>morning.</u>"}}));
}

TEST(WrittenTimes, ASegmentThatIsMovedAndCorrectedKeepsTheSpacingOfItsWords) {
  Segment segment = moved(spoken("won two three", 10, 1), 50, 53);
  segment.text = " One two three";
  EXPECT_EQ(srt(transcript_of({segment}), {.subtitles = {.max_words = 1}}),
            (Showings{{50000, 51000, "One"}, {51000, 52000, "two"}, {52000, 53000, "three"}}));
}

TEST(WrittenTimes, TypedSegmentsAreNeitherJoinedNorLengthened) {
  EXPECT_EQ(srt(transcript_of({typed(0, 2, "it was"), typed(2.1, 2.4, "a fine day")})),
            (Showings{{0, 2000, "it was"}, {2100, 2400, "a fine day"}}));
}

TEST(WrittenTimes, RecognisedSegmentsWithoutWordsStillFlowTogether) {
  Transcript transcript = transcript_of({typed(0, 1, " It was"), typed(1, 2, " a fine day.")});
  for (Segment& segment : transcript.segments) segment.tokens = {7};
  EXPECT_EQ(srt(transcript), (Showings{{0, 2000, "It was a fine day."}}));
}

TEST(WrittenTimes, ACaptionStaysUnderTheLinesThatItOverlaps) {
  const Transcript transcript =
      transcript_of({typed(0, 600, "[Soft music]"), typed(5, 8, "One."), typed(10, 13, "Two.")});
  EXPECT_EQ(srt(transcript),
            (Showings{{0, 600000, "[Soft music]"}, {5000, 8000, "One."}, {10000, 13000, "Two."}}));
  EXPECT_TRUE(render(transcript, Format::lrc)
                  .ends_with("[00:05.00]One.\n[00:08.00]\n[00:10.00]Two.\n[00:13.00]\n"));
  for (const Shown& cue : srt(transcript, {.subtitles = {.max_seconds = 4}})) {
    EXPECT_LE(cue.end - cue.start, 4000);
  }
}

TEST(WrittenTimes, OneSpeakersSegmentsMayOverlapWithTheirWords) {
  EXPECT_EQ(srt(transcript_of({spoken("one two three four", 0, 1), spoken("five six", 1, 1)})),
            (Showings{{0, 4000, "one two three four"}, {1000, 3000, "five six"}}));
}

TEST(WrittenTimes, EveryRandomlyPlacedSegmentIsShownFromItsStartToItsEnd) {
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    Transcript transcript = transcript_of({});
    std::vector<std::pair<Shown, size_t>> expected;
    for (int64_t index = 0, start = 0; index < 12; ++index, start += random() % 3 * 1700) {
      const size_t words = 1 + random() % 40;
      const auto end = static_cast<int64_t>(start + 1 + random() % 20000);
      std::string text;
      for (size_t word = 0; word < words; ++word) text += fmt::format(" {}x", index);
      const Segment segment = random() % 2 ? spoken(text, 300) : typed(0, 0, text);
      transcript.segments.push_back(
          moved(segment, static_cast<double>(start) / 1000, static_cast<double>(end) / 1000));
      expected.push_back({{start, end, ""}, words});
    }
    const Showings cues = srt(transcript);
    ASSERT_TRUE(std::ranges::is_sorted(cues, {}, &Shown::start));
    std::vector<std::pair<Shown, size_t>> found(expected.size(), {{INT64_MAX, 0, ""}, 0});
    for (const Shown& cue : cues) {
      ASSERT_LT(cue.start, cue.end);
      auto& [extent, words] = found.at(std::stoul(cue.text));
      extent = {std::min(extent.start, cue.start), std::max(extent.end, cue.end), ""};
      words += std::ranges::count(cue.text, 'x');
    }
    ASSERT_EQ(found, expected);
  }
}

TEST(LargeTranscripts, ALongSegmentComesOutWholeAndInOrder) {
  std::string text;
  for (int word = 0; word < 40'000; ++word) text += fmt::format(" w{}", word);
  for (const double seconds : {10.0, 20'000.0}) {
    const Showings cues = srt(transcript_of({typed(0, seconds, text)}, seconds));
    std::string shown;
    for (const Shown& cue : cues) shown += " " + cue.text;
    EXPECT_TRUE(shown == text);
    EXPECT_TRUE(std::ranges::is_sorted(cues, {}, &Shown::start));
    EXPECT_EQ(cues.back().end, std::llround(seconds * 1000));
  }
}

TEST(LargeTranscripts, EachOfManyOverlappingSpeakersHasACue) {
  Transcript transcript = transcript_of({});
  for (int index = 0; index < 5000; ++index) {
    transcript.segments.push_back(by(std::to_string(index), typed(1, 4, "Yes.")));
  }
  const Showings cues = srt(transcript);
  ASSERT_EQ(cues.size(), 5000);
  for (size_t index = 0; index < cues.size(); ++index) {
    ASSERT_EQ(cues[index], (Shown{1000, 4000, fmt::format("{}: Yes.", index)}));
  }
}

}  // namespace
}  // namespace harken
