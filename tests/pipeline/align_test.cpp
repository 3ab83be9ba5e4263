// Scripts against what a recogniser heard, one word each half second.
#include "harken/align.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "harken/error.h"
#include "output/samples.h"

namespace harken {
namespace {

// NOLINTBEGIN(bugprone-throwing-static-initialization): a test may end for want of memory.
const std::string harbour = "We left the harbour before dawn.";
const std::string town = "The town was still asleep behind us.";
const std::string wind = "By noon a strong wind had risen.";
const std::string never_said = "Nobody ever mentioned any of this.";
// NOLINTEND(bugprone-throwing-static-initialization)

Segment said(const std::string& text, double start) { return spoken(text, start, 0.5); }

Transcript voyage() {
  return transcript_of({said(harbour, 1), said(town, 10), said(wind, 20)}, 30);
}

Transcript aligned(const std::string& script, const Transcript& heard = voyage()) {
  Transcript result = align(parse_script(script), heard);
  for (const Segment& segment : result.segments) EXPECT_TRUE(words_match_text(segment));
  return result;
}

Texts spans(const Transcript& transcript) {
  Texts texts;
  for (const Segment& segment : transcript.segments) {
    texts.push_back(
        fmt::format("{}-{}{}", segment.start, segment.end, segment.unspoken ? " unspoken" : ""));
  }
  return texts;
}

Texts starts(const Segment& segment) {
  Texts texts;
  for (const Word& word : segment.words)
    texts.push_back(fmt::format("{:.3}{}", word.start, word.word));
  return texts;
}

TEST(Align, TheTextIsKeptToTheLetter) {
  const std::string first = "ANNA:  «WE left — the Harbour… [coughs] before dåwn» !";
  const Transcript result = aligned(first + "\r\n\r\n" + town + " " + wind);
  EXPECT_EQ(result.text(), " " + first + " " + town + " " + wind);
  EXPECT_EQ(spans(result), (Texts{"1-4", "10-23.5"}));
  EXPECT_EQ(starts(result.segments[0]),
            (Texts{"1 ANNA:", "1  «WE", "1.5 left", "2 — the", "2.5 Harbour…", "3 [coughs]",
                   "3 before", "3.5 dåwn» !"}));
  EXPECT_EQ(result.warnings, Texts{});
}

TEST(Align, WordsThatWereHeardAnotherWayKeepTheirPlace) {
  const Transcript heard =
      transcript_of({said("Mr. Smyth paid $25 to everyone in 1984", 0), said("Yeah.", 9)});
  const Transcript result =
      aligned("Mister Smith paid twenty-five to every one in nineteen eighty-four.\nYes.", heard);
  const Texts found = starts(result.segments[0]);
  EXPECT_EQ(Texts(found.begin(), found.end() - 1),
            (Texts{"0 Mister", "0.5 Smith", "1 paid", "1.5 twenty-five", "2 to", "2.5 every",
                   "2.81 one", "3 in", "3.5 nineteen"}));
  EXPECT_EQ(spans(result), (Texts{"0-4", "9-9.5"}));
  EXPECT_EQ(result.warnings, Texts{});
}

TEST(Align, FiguresTakeAllOfTheWordsThatSayThem) {
  for (const auto& [speech, line] :
       {std::pair{"It all began in nineteen seventy seven.", "It all began in 1977."},
        {"Seven hundred and seventy seven people came here.", "777 people came here."},
        {"We paid seventy seven thousand dollars for the house.", "We paid $77k for the house."},
        {"The rate rose to seventeen point seven percent.", "The rate rose to 17.7%."},
        {"It cost twenty five million pounds in two thousand nineteen.",
         "It cost £25m in 2019."}}) {
    const Segment heard = said(speech, 10);
    const Transcript result = aligned(fmt::format("{}\n{}\n{}", harbour, line, wind),
                                      transcript_of({said(harbour, 1), heard, said(wind, 20)}));
    EXPECT_EQ(spans(result), (Texts{"1-4", fmt::format("10-{}", heard.end), "20-23.5"}));
    EXPECT_EQ(result.warnings, Texts{});
  }
  const Transcript rambling = transcript_of(
      {said("We sailed at seven and nobody on board had slept at all that night.", 0)});
  const Transcript result = aligned("We sailed at 7.", rambling);
  ASSERT_EQ(result.warnings.size(), 1);
  EXPECT_TRUE(result.warnings[0].starts_with("the script lacks"));
}

TEST(Align, ANumberNeitherLosesATrueLineNorHidesAFalseOne) {
  const auto warnings = [](const std::string& speech, const std::string& line) {
    return aligned(fmt::format("{}\n{}\n{}", harbour, line, wind),
                   transcript_of({said(harbour, 1), said(speech, 10), said(wind, 20)}))
        .warnings;
  };
  for (const auto& [figures, spelt] :
       {std::pair{"The total was 1,377.",
                  "The total was one thousand three hundred and seventy-seven."},
        {"In 1977.", "In nineteen seventy-seven."},
        {"£25m.", "Twenty-five million pounds."}}) {
    EXPECT_EQ(warnings(figures, spelt), Texts{});
    EXPECT_EQ(warnings(spelt, figures), Texts{});
  }
  for (const char* figures : {"The total was 1,377.", "It was 1977."}) {
    for (const char* other :
         {"Our dog ran off with my shoes.", "Nobody ever mentioned any of this."}) {
      EXPECT_EQ(warnings(figures, other).size(), 2) << figures << other;
      EXPECT_EQ(warnings(other, figures).size(), 2) << figures << other;
    }
  }
}

TEST(Align, AFalseLineIsReportedAndMovesNothing) {
  const Transcript result = aligned(harbour + "\n\n" + never_said + "\n" + town + "\n" + wind);
  EXPECT_EQ(spans(result), (Texts{"1-4", "4-4 unspoken", "10-13.5", "20-23.5"}));
  ASSERT_EQ(result.warnings.size(), 1);
  EXPECT_TRUE(result.warnings[0].starts_with("line 3 was not spoken"));
  EXPECT_TRUE(result.warnings[0].ends_with('"' + never_said + '"'));
  EXPECT_EQ(render(result, Format::srt), render(voyage(), Format::srt));
  EXPECT_TRUE(parse_transcript(render(result, Format::json)).segments[1].unspoken);
}

TEST(Align, AFalseSentenceDoesNotTakeTheSpeechThatTheScriptLacks) {
  const Transcript result = aligned(harbour + " " + never_said + " " + wind);
  EXPECT_EQ(spans(result), (Texts{"1-4", "4-4 unspoken", "20-23.5"}));
  ASSERT_EQ(result.warnings.size(), 2);
  EXPECT_TRUE(result.warnings[0].starts_with("part of line 1 was not spoken"));
  EXPECT_TRUE(result.warnings[1].starts_with("the script lacks the speech from 0:10 to 0:1"));
  EXPECT_TRUE(result.warnings[1].ends_with('"' + town + '"'));
}

TEST(Align, OfASentenceThatWasBrokenOffOnlyTheRestIsReported) {
  const std::string rest = "although nobody aboard could have said why it had to be so early.";
  const Transcript result =
      aligned("We left the harbour before dawn, " + rest + "\n" + town + " " + wind);
  EXPECT_EQ(spans(result), (Texts{"1-4", "4-4 unspoken", "10-23.5"}));
  EXPECT_EQ(result.segments[1].text, " " + rest);
}

TEST(Align, AScriptOfAnotherRecordingIsSaidToBeOne) {
  for (const Transcript& heard : {voyage(), Transcript{.duration = 9}}) {
    const Transcript result = aligned(never_said, heard);
    EXPECT_EQ(spans(result), Texts{"0-0 unspoken"});
    EXPECT_TRUE(result.warnings.at(0).starts_with("none of the script was heard"));
  }
  EXPECT_THROW(parse_script(" \n"), Error);
  EXPECT_THROW(aligned(town, transcript_of({{.end = 3, .text = town}})), Error);
}

TEST(Align, AFormattedDocumentIsNoScript) {
  for (const char* start : {"PK\3\4", "\xD0\xCF\x11\xE0", "{\\rtf1\\ansi ", "%PDF-1.7\n"}) {
    try {
      parse_script(std::string(start) + "Good morning.");
      ADD_FAILURE() << start;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find("save it as plain text"), std::string::npos);
    }
  }
}

TEST(Align, ScriptsWithoutSpacesAreTimedByCharacter) {
  Segment heard = said("今 天 天 汽 很 好 我 们 去 公 园 散 步", 0);
  const Transcript result = aligned("今天天气很好，\n这一句从来没有人说过。\n我们去「公园」散步。",
                                    transcript_of({heard}));
  EXPECT_EQ(spans(result), (Texts{"0-3", "3-3 unspoken", "3-6.5"}));
  EXPECT_EQ(starts(result.segments[2]),
            (Texts{"3 我", "3.5们", "4去", "4.5「公", "5园」", "5.5散", "6步。"}));
}

TEST(Align, CuesKeepTheirShapeAndSilentOnesMoveWithTheRest) {
  const auto file = [](int late) {
    const auto cue = [&](int number, int start, int end, const std::string& text) {
      return fmt::format("{}\n00:00:{:02},000 --> 00:00:{:02},{}\n{}\n\n", number, start + late,
                         end + late, number == 3 || number == 4 ? "500" : "000", text);
    };
    return cue(1, 1, 4, "<i>We left the harbour\nbefore dawn.</i>") + cue(2, 6, 8, "[gulls cry]") +
           cue(3, 10, 13, town) + cue(4, 20, 23, "{\\an8}" + wind) +
           cue(5, 26, 28, "THE END OF PART ONE");
  };
  const Transcript result = aligned(file(17));
  EXPECT_EQ(render(result, Format::srt), file(0));
  ASSERT_EQ(result.warnings.size(), 1);
  EXPECT_TRUE(result.warnings[0].starts_with("cue 5 was not spoken"));
}

TEST(Align, CuesBreakAtTheLinesOfVerseButNotOfWrappedProse) {
  const std::string opening = "We left the harbour before dawn and";
  const std::string rest =
      "he town was still asleep behind us, and by noon a strong wind had risen";
  const Transcript heard = transcript_of({spoken(opening + " t" + rest, 0, 0.4)});
  EXPECT_EQ(texts_of(shape(aligned(opening + "\nT" + rest, heard))).front(), opening);
  EXPECT_TRUE(
      texts_of(shape(aligned(opening + "\nt" + rest, heard))).front().ends_with("behind us,"));
}

TEST(Align, SpeakersComeFromTheRecording) {
  const Transcript heard = transcript_of({by("A", said(harbour, 1)), by("B", said(town, 10))});
  EXPECT_EQ(render(aligned(harbour + "\n" + town, heard), Format::txt),
            "A: " + harbour + "\nB: " + town + "\n");
}

std::string made_up_sentence(std::mt19937& random) {
  std::string text;
  for (size_t words = 5 + random() % 10; words > 0; --words) {
    text += ' ';
    for (size_t pairs = 1 + random() % 3; pairs > 0; --pairs) {
      text += {"bdfgklmnprst"[random() % 12], "aeiou"[random() % 5]};
    }
  }
  return text + '.';
}

// Longer than a block of the table, with a trailer, a chorus, and gaps wider than its band.
TEST(Align, LongGapsAndRepeatsLeadNothingAstray) {
  std::mt19937 random(5);
  Texts lines(600);
  for (std::string& line : lines) line = made_up_sentence(random);
  for (size_t index = 7; index < lines.size(); index += 15) lines[index] = " " + harbour;
  Transcript heard = transcript_of({said(lines[400], 0), said(lines[401], 10)}, 1e4);
  std::string script;
  Texts expected;
  double spoken_until = 0;
  for (size_t index = 0; index < lines.size(); ++index) {
    const Segment segment = said(lines[index], 20 + 10 * static_cast<double>(index));
    const bool cut = index >= 300 && index < 360;
    if (!cut) heard.segments.push_back(segment);
    if (index < 97 || (index >= 203 && index < 260)) continue;
    script += lines[index] + '\n';
    if (!cut) spoken_until = segment.end;
    expected.push_back(cut ? fmt::format("{0}-{0} unspoken", spoken_until)
                           : fmt::format("{}-{}", segment.start, segment.end));
  }
  EXPECT_EQ(spans(aligned(script, heard)), expected);
}

TEST(Align, AnyTwoTextsGiveOrderedTimesAndTheWholeScript) {
  std::mt19937 random(6);
  const Texts bits{" the",
                   " cat",
                   " harbour",
                   ".",
                   "\n",
                   " 12",
                   " (",
                   ")",
                   ":",
                   " ♪",
                   "字",
                   " ?",
                   " before dawn we left"};
  const auto text = [&] {
    std::string joined = " a";
    for (size_t count = random() % 60; count > 0; --count) joined += bits[random() % bits.size()];
    return joined;
  };
  for (int round = 0; round < 300; ++round) {
    const std::string script = text();
    SCOPED_TRACE(script);
    const Transcript result =
        aligned(script, transcript_of({said(text(), 1), said(text(), round % 50)}, 200));
    ASSERT_EQ(result.text(), parse_script(script).text());
    double time = 0;
    for (const Segment& segment : result.segments) {
      for (const Word& word : segment.words) {
        ASSERT_TRUE(time <= word.start && word.start <= word.end && word.end <= segment.end);
        time = word.end;
      }
    }
  }
}

}  // namespace
}  // namespace harken
