#include <gtest/gtest.h>

#include "harken/error.h"
#include "harken/output.h"

namespace harken {
namespace {

Transcript exchange() {
  return {.duration = 20,
          .segments = {{.start = 1, .end = 2, .text = " Coming?", .speaker = "Ada Lovelace"},
                       {.start = 2.1, .end = 3, .text = " <b>No.", .speaker = "Bo"},
                       {.start = 3, .end = 4, .text = " Why not?", .speaker = "Ada Lovelace"},
                       {.start = 9, .end = 10, .text = " Rain.", .speaker = "Bo"}}};
}

TEST(Dialogue, AQuickAnswerSharesItsSubtitle) {
  EXPECT_EQ(render(exchange(), Format::vtt, {.dialogue = true}),
            "WEBVTT\n\n00:00:01.000 --> 00:00:03.000\n- Coming?\n- &lt;b&gt;No.\n\n"
            "00:00:03.000 --> 00:00:04.000\nWhy not?\n\n00:00:09.000 --> 00:00:10.000\nRain.\n\n");
}

TEST(Dialogue, KeepsToTheLimitsOfACue) {
  for (const SubtitleOptions& limits :
       {SubtitleOptions{.max_line_count = 1}, {.max_words = 1}, {.max_seconds = 1.5}}) {
    const std::string file =
        render(exchange(), Format::srt, {.subtitles = limits, .dialogue = true});
    EXPECT_NE(file.find("\nComing?\n"), std::string::npos) << file;
  }
}

TEST(Dialogue, ADashIsNotHighlighted) {
  const std::string file =
      render(exchange(), Format::vtt, {.highlight_words = true, .dialogue = true});
  EXPECT_NE(file.find("- <u>Coming?</u>"), std::string::npos) << file;
  EXPECT_EQ(file.find("<u>-"), std::string::npos) << file;
}

TEST(Rttm, GivesTheTurnsOrElseTheSegments) {
  EXPECT_TRUE(render(exchange(), Format::rttm, {.recording = "a\nb"})
                  .starts_with("SPEAKER a_b 1 1.000 1.000 <NA> <NA> Ada_Lovelace <NA> <NA>\n"));
  Transcript heard = exchange();
  heard.turns = {{0.5, 2.25, "Ada Lovelace"}, {2, 3, "Bo"}};
  EXPECT_EQ(render(parse_transcript(render(heard, Format::json)), Format::rttm),
            "SPEAKER recording 1 0.500 1.750 <NA> <NA> Ada_Lovelace <NA> <NA>\n"
            "SPEAKER recording 1 2.000 1.000 <NA> <NA> Bo <NA> <NA>\n");
  heard.segments[1].speaker = "Cy";
  EXPECT_NE(render(heard, Format::rttm).find(" 2.100 0.900 <NA> <NA> Cy "), std::string::npos);
  EXPECT_THROW(parse_transcript(R"({"segments": [], "turns": [{"start": 2, "end": 1}]})"), Error);
}

}  // namespace
}  // namespace harken
