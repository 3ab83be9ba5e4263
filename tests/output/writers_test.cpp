#include <gtest/gtest.h>

#include "harken/error.h"
#include "samples.h"

namespace harken {
namespace {

Transcript greeting() {
  return transcript_of({spoken("Hello there.", 1, 0.5), spoken("Bye.", 3661.25, 1)}, 4000);
}

TEST(Writers, SpellEachFormat) {
  EXPECT_EQ(render(greeting(), Format::txt), "Hello there.\nBye.\n");
  EXPECT_EQ(render(greeting(), Format::srt),
            "1\n00:00:01,000 --> 00:00:02,000\nHello there.\n\n"
            "2\n01:01:01,250 --> 01:01:02,250\nBye.\n\n");
  EXPECT_EQ(render(greeting(), Format::vtt),
            "WEBVTT\n\n00:00:01.000 --> 00:00:02.000\nHello there.\n\n"
            "01:01:01.250 --> 01:01:02.250\nBye.\n\n");
  EXPECT_EQ(render(greeting(), Format::tsv),
            "start\tend\ttext\n1000\t2000\tHello there.\n3661250\t3662250\tBye.\n");
  EXPECT_EQ(render(greeting(), Format::csv),
            "start,end,text\n1000,2000,\"Hello there.\"\n3661250,3662250,\"Bye.\"\n");
  EXPECT_EQ(render(greeting(), Format::lrc),
            "[00:01.00]Hello there.\n[00:02.00]\n[61:01.25]Bye.\n[61:02.25]\n");
}

TEST(Writers, AnEmptyTranscriptIsStillWellFormed) {
  EXPECT_EQ(render({}, Format::txt), "");
  EXPECT_EQ(render({}, Format::srt), "");
  EXPECT_EQ(render({}, Format::vtt), "WEBVTT\n\n");
  EXPECT_EQ(render({}, Format::csv), "start,end,text\n");
  EXPECT_NE(render({}, Format::json).find("\"language\": null"), std::string::npos);
}

TEST(Writers, NameSpeakers) {
  const Transcript transcript = transcript_of({by("Speaker 2", spoken("Yes.", 0, 1))});
  EXPECT_EQ(render(transcript, Format::txt), "Speaker 2: Yes.\n");
  EXPECT_EQ(render(transcript, Format::srt),
            "1\n00:00:00,000 --> 00:00:01,000\nSpeaker 2: Yes.\n\n");
  EXPECT_TRUE(render(transcript, Format::vtt).ends_with("\n<v Speaker 2>Yes.\n\n"));
  EXPECT_EQ(render(transcript, Format::tsv),
            "start\tend\tspeaker\ttext\n0\t1000\tSpeaker 2\tYes.\n");
}

TEST(Writers, HighlightEachWordInTurn) {
  const Transcript transcript = transcript_of({spoken("Hello there.", 1, 0.5)});
  EXPECT_EQ(render(transcript, Format::srt, {.highlight_words = true}),
            "1\n00:00:01,000 --> 00:00:01,500\n<u>Hello</u> there.\n\n"
            "2\n00:00:01,500 --> 00:00:02,000\nHello <u>there.</u>\n\n");
  EXPECT_EQ(render(transcript, Format::lrc, {.highlight_words = true}),
            "[00:01.00]<00:01.00>Hello <00:01.50>there.\n[00:02.00]\n");
}

TEST(Writers, HighlightsOfOverlappingSpeakersStayInOrder) {
  const std::string srt = render(
      transcript_of({by("A", spoken("one two three", 0, 1)), by("B", spoken("yes", 0.5, 1))}),
      Format::srt, {.highlight_words = true});
  EXPECT_LT(srt.find("<u>one"), srt.find("<u>yes"));
  EXPECT_LT(srt.find("<u>yes"), srt.find("<u>two"));
}

TEST(Json, ReadsBackWhatItWrote) {
  Transcript transcript = greeting();
  transcript.warnings = {"a \"doubt\""};
  transcript.segments[1] = {.id = 1,
                            .seek = 300,
                            .start = 3,
                            .end = 4,
                            .text = " \"é\"\\\n",
                            .tokens = {50364, 7},
                            .avg_logprob = -0.25,
                            .language = "fr",
                            .speaker = "B"};
  const std::string json = render(transcript, Format::json);
  const Transcript read = parse_transcript(json);
  EXPECT_EQ(render(read, Format::json), json);
  EXPECT_EQ(read.text(), transcript.text());
  EXPECT_EQ(read.segments[0].words[1].start, 1.5);
  EXPECT_EQ(read.segments[1].tokens, transcript.segments[1].tokens);
  EXPECT_EQ(read.segments[1].speaker, "B");
  EXPECT_EQ(read.duration, 4000);
}

TEST(Json, ReadsMembersInAnyOrderAndPassesOverUnknownOnes) {
  const Transcript read = parse_transcript(R"({"other": {"segments": [1], "duration": 99},
      "segments": [{"words": [{"end": 6, "chars": [{"start": 0}], "start": 5, "word": "b"},
                              {"word": "7"}],
                    "text": "b7", "notes": {"text": "no", "words": [[]]}, "end": 7, "start": 5},
                   {"start": 1, "end": 2, "text": "a", "words": null}], "language": "de"})");
  EXPECT_EQ(read.text(), "ab7");
  EXPECT_EQ(read.language, "de");
  EXPECT_EQ(read.duration, 7);
  ASSERT_EQ(read.segments[1].words.size(), 1);
  EXPECT_EQ(read.segments[1].words[0].start, 5);
}

TEST(Json, NamesThePlaceAndCauseOfAFault) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{\n\"segments\": [,]}", "line 2"},
      {"[]", "must be a JSON object"},
      {"{}", "no \"segments\""},
      {R"({"format_version": 2, "segments": []})", "newer release"},
      {R"({"segments": [{"start": 0, "end": 1}]})", "segment 1 has no \"text\""},
      {R"({"segments": [{"start": "0:01", "end": 1, "text": ""}]})", "\"start\" must be a number"},
      {R"({"segments": [{"start": 2, "end": 1, "text": ""}]})", "before its start"},
      {R"({"segments": [{"start": 0, "end": 1e30, "text": ""}]})", "not a time"},
      {R"({"segments": {}})", "\"segments\" must be a list"},
      {R"({"segments": [[]]})", "segment 1 must be a JSON object"},
      {R"({"segments": [{"tokens": [[]]}]})", "\"tokens\" must hold numbers"},
      {R"({"segments": [{"words": [{}, {"end": 1}]}]})", "word 2 of segment 1 has no"},
      {R"({"segments": []} x)", "not valid JSON"},
      {std::string(100000, '['), "nested"},
  };
  for (const auto& [json, cause] : cases) {
    try {
      parse_transcript(json);
      ADD_FAILURE() << "accepted " << json;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::bad_input);
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace harken
