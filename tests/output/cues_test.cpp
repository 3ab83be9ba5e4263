// Reading SRT and WebVTT, and writing them again.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "harken/error.h"
#include "samples.h"

namespace harken {
namespace {

Texts read(const std::string& file) {
  Texts cues;
  for (const Segment& segment : parse_transcript(file).segments) {
    cues.push_back(
        fmt::format("{} {} {}|{}", segment.start, segment.end, segment.speaker, segment.text));
  }
  return cues;
}

std::string again(const std::string& file, Format format, const SubtitleOptions& options = {}) {
  return render(parse_transcript(file), format, {options});
}

// NOLINTBEGIN(bugprone-throwing-static-initialization): a test may end for want of memory.
const std::string times = "00:00:01,000 --> 00:00:04,000\n";
const std::string styled =
    "{\\an8}<i>- A line that is a good deal wider than our usual ones</i>\n"
    "- <font color=\"red\">No.</font>";
// NOLINTEND(bugprone-throwing-static-initialization)

TEST(Cues, AreReadHoweverTheyWereSaved) {
  for (
      const char* file : {
          "1\n00:00:01,500 --> 00:00:03,000\nIt was\n1984\n\n2\n00:01:04,000 --> "
          "00:01:05,250\nYes.\n",
          "1\r\n00:00:01,500 --> 00:00:03,000\r\nIt was\r\n1984\r\n\r\n2\r\n00:01:04,000 --> "
          "00:01:05,250\r\nYes.\x1a",
          "1\r00:00:01,500 --> 00:00:03,000\rIt was\r1984\r\r2\r00:01:04,000 --> "
          "00:01:05,250\rYes.",
          "1\n\n00:00:01,500 --> 00:00:03,000\n\nIt was\n\n1984\n\n\n\n2\n\n00:01:04,000 --> "
          "00:01:05,250\n\nYes.",
          "1\n00:00:01,500 --> 00:00:03,000\nIt was\n1984\n2\n00:01:04,000 --> "
          "00:01:05,250\nYes.\n",
          "00:00:01,500 --> 00:00:03,000\nIt was\n1984\n00:01:04,000 --> 00:01:05,250\nYes.\n",
          "1\n00:00:01,500 --> 00:00:03,000\nIt was\n1984\n\n00:01:04,000 --> 00:01:05,250\nYes.\n",
          "\n 7 \n0:00:01.5-->0:00:03 \nIt was \n1984\n \n\xEF\xBB\xBF"
          "1\n00:01:04:000 –> 00:01:05,250 X1:4 X2:9\nYes.",
          "2\n00:01:04,000 -> 00:01:05,250\nYes.\n\n3\n00:02:00,000 --> 00:02:01,000\n\n"
          "1\n00:00:01,500 --> 00:00:03,000\n{\\an8}<I>It <font "
          "color=\"red\">was</font></I><br>1984",
          "WEBVTT - a talk\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE "
          "one\ntwo\n\nintro\n"
          "00:01.500 --> 00:03.000 line:0\n<c.red>It</c> <00:02.000>was\n&#49;984\n\nNOTE\nmore\n\n"
          "part 2\n01:04.000 --> 01:05.250\nYes.\n",
      }) {
    EXPECT_EQ(read(file), (Texts{"1.5 3 | It was 1984", "64 65.25 | Yes."})) << file;
  }
}

TEST(Cues, AFaultIsNamedByItsLine) {
  for (const auto& [file, cause] : std::vector<std::pair<std::string, std::string>>{
           {times + "a\n\n00:00:05,0O0 --> 00:00:06,000\nb", "line 4: cannot read the times"},
           {times + "a\n\n00:00:05,000 00:00:06,000\nb", "line 4: cannot read the times"},
           {"1\n00:00:05:12 --> 00:00:06:00\nb", "line 2: cannot read the times"},
           {"1\r\n00:00:05,000 --> 00:00:04,000\r\nb", "line 2: the cue ends before"},
           {times + "caf\xE9", "line 2 is not UTF-8"},
           {times + std::string(100'001, 'a'), "limit of 100000 bytes"},
           {"Only words.", "harken align"},
           {" \n", "empty"}}) {
    try {
      parse_transcript(file);
      ADD_FAILURE() << "accepted " << file;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  }
  EXPECT_NE(parse_transcript("My film\n\n1\n" + times + "a").warnings.at(0).find("My film"),
            std::string::npos);
}

TEST(Cues, WhatIsNoTagIsText) {
  EXPECT_EQ(read(times + "<laughs> R&D, a <b and c> d &amp; {e}\n1 --> 2\n10:30 -> 11:00 is lunch"),
            Texts{"1 4 | <laughs> R&D, a <b and c> d & {e} 1 --> 2 10:30 -> 11:00 is lunch"});
  EXPECT_EQ(read(times + "<ruby>漢<rt>かん</rt></ruby>字を\n読む"), Texts{"1 4 | 漢字を読む"});
}

TEST(Cues, OurOwnFilesGiveBackTheirTextAndSpeakers) {
  const Transcript transcript =
      transcript_of({by("Ann <A>", spoken("<b>a</b> {\\an8} --> &amp;", 1, 1)),
                     by("Bo", spoken("שלום לכם.", 9, 1))});
  const Texts cues{"1 5 Ann <A>| <b>a</b> {\\an8} --> &amp;", "9 11 Bo| שלום לכם."};
  for (const Format format : {Format::srt, Format::vtt}) {
    const std::string file = render(transcript, format);
    EXPECT_EQ(read(file), cues);
    EXPECT_EQ(again(file, format), file);
    EXPECT_EQ(read(render(transcript_of({spoken("One two three.", 1, 1)}), format,
                          {.highlight_words = true})),
              Texts{"1 4 | One two three."});
  }
}

TEST(Cues, OneLabelIsNoSpeakerButEachVoiceIs) {
  EXPECT_EQ(read(times + "Note: one.\n\n" + times + "Two."),
            (Texts{"1 4 | Note: one.", "1 4 | Two."}));
  EXPECT_EQ(read("WEBVTT\n\n" + times + "<v.loud Ann>One.</v>\n<v Bo>Two."),
            (Texts{"1 4 Ann| One.", "1 4 Bo| Two."}));
}

TEST(Cues, ANameGoesAfterAPositionAndInsideRightToLeftMarks) {
  for (const std::string opening : {"", "{\\an8}", "\u202B", "{\\an8}\u202B"}) {
    Segment named = parse_transcript(times + opening + "שלום.").segments.at(0);
    named.speaker = "דן";
    EXPECT_TRUE(
        render(transcript_of({named}), Format::srt).ends_with('\n' + opening + "דן: שלום.\n\n"));
  }
}

TEST(Cues, RollingCaptionsSayEachLineOnce) {
  EXPECT_EQ(read("WEBVTT\n\n00:00.000 --> 00:01.990\n \ngood<00:00:01.000><c> morning</c>\n\n"
                 "00:01.990 --> 00:02.000\ngood morning\n \n\n"
                 "00:02.000 --> 00:04.000\ngood morning\nto<00:00:03.000><c> you</c>\n"),
            (Texts{"0 1.99 | good morning", "2 4 | to you"}));
}

TEST(Cues, KeepTheirLinesAndStylesAlsoThroughJson) {
  const std::string srt = "1\n00:00:01,000 --> 00:00:12,000\n" + styled + "\n\n";
  EXPECT_EQ(again(srt, Format::srt), srt);
  EXPECT_EQ(again(again(srt, Format::json), Format::srt), srt);
  EXPECT_EQ(again(srt, Format::vtt),
            "WEBVTT\n\n00:00:01.000 --> 00:00:12.000 line:0\n"
            "<i>- A line that is a good deal wider than our usual ones</i>\n- No.\n\n");
  const std::string vtt =
      "WEBVTT\n\n00:00:01.000 --> 00:00:02.000 align:start\n<v A><c.red>a &lt; b</c>\n\n";
  EXPECT_EQ(again(vtt, Format::vtt), vtt);
}

TEST(Cues, AreBrokenAnewOnlyPastALimitThatWasAskedForOrOnceCorrected) {
  const std::string srt =
      "1\n" + times + styled + "\n\n2\n00:00:05,000 --> 00:00:06,000\n<i>A\nB</i>\n\n";
  const std::string reshaped = again(srt, Format::srt, {.reshape = true});
  EXPECT_EQ(reshaped.find("deal wider than our"), std::string::npos) << reshaped;
  EXPECT_TRUE(reshaped.ends_with("\n<i>A\nB</i>\n\n"));

  Transcript corrected = parse_transcript(srt);
  corrected.segments[1].text = " C";
  EXPECT_TRUE(render(corrected, Format::srt).ends_with("06,000\nC\n\n"));
}

TEST(Cues, MarkupInJsonCannotMakeAnotherCue) {
  Segment segment{.start = 1, .end = 2, .text = " a 00:00:03,000 --> 00:00:04,000 b"};
  segment.markup = "a\n\n00:00:03,000 --<c>> 00:00:04,000\nb";
  segment.placement = "line:0\n\n00:05.000 --> 00:06.000";
  for (const Format format : {Format::srt, Format::vtt}) {
    const std::string file = render(transcript_of({segment}), format);
    EXPECT_EQ(file.find("-->"), file.rfind("-->")) << file;
    EXPECT_EQ(read(file), Texts{"1 2 |" + segment.text});
  }
}

}  // namespace
}  // namespace harken
