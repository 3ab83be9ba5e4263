#include <thread>

#include "models/whisper/decode/alignment.h"
#include "pipeline/scripted.h"
#include "pipeline/words.h"

namespace harken::media {
namespace {

using Asked = const runtime::Request&;

TEST(Windows, AreFullAndCutAtPauses) {
  Scripted model;
  const Signal signal = talk(20);
  model.run(Samples{signal});
  ASSERT_GE(model.requests.size(), 3U);
  double total = 0;
  for (Asked request : model.requests) {
    total += length_of(request);
    EXPECT_LE(length_of(request), 30);
    if (&request == &model.requests.back()) break;
    EXPECT_GT(length_of(request), 23);
    EXPECT_GT(request.finish_before, length_of(request) - 1.5);
    EXPECT_LT(audio::levels(std::span(request.samples).last(3200), 3200)[0], 1e-3);
  }
  EXPECT_NEAR(total, seconds(signal), 0.3);
}

TEST(Windows, HoldNothingWithoutSpeech) {
  Scripted model;
  for (const Signal& signal : {Signal{}, Signal{0.5F}, zeros(12), hiss(12, 0.003F)}) {
    const Transcript transcript = model.run(Samples{signal}, {.language = "en", .prompt = "Hello"});
    EXPECT_EQ(transcript.language + transcript.text() + warnings_of(transcript), "");
    EXPECT_DOUBLE_EQ(transcript.duration, seconds(signal));
  }
  const Signal loud = join({zeros(5), hiss(60, 0.3F)});
  EXPECT_TRUE(mentions(warnings_of(model.run(Samples{loud})), "from 0:05 to 1:05"));
  EXPECT_TRUE(model.requests.empty());
  model.run(Samples{loud}, {.vad = false});
  EXPECT_EQ(model.requests.size(), 3U);
  model.run(Samples{hiss(30, 0.3F)}, {.vad = false});
  EXPECT_EQ(length_of(model.requests.back()), 30);
}

TEST(Times, AreTrimmedToTheSpeechOnTheRecordingsClock) {
  const Signal signal = join({zeros(20), sentence(), zeros(5)});
  for (const TranscribeOptions& options :
       {TranscribeOptions{}, {.vad = false}, {.sequential = true}, {.start = 12.5, .end = 28}}) {
    const Transcript transcript = Scripted().run(Samples{signal}, options);
    ASSERT_EQ(transcript.segments.size(), 1U);
    EXPECT_NEAR(transcript.segments[0].start, 20, 0.1);
    EXPECT_NEAR(transcript.segments[0].end, 20 + seconds(sentence()), 0.15);
  }
}

TEST(Times, LeaveOutAPauseThatThePhraseSpans) {
  const Signal signal = join({sentence(), zeros(8), sentence()});
  Scripted model([](Asked request, size_t) {
    return answer(request, {{0, " aaa bbb cc. ddd eee ff.", length_of(request)}});
  });
  for (const bool words : {false, true}) {
    const Transcript transcript = model.run(Samples{signal}, {.word_timestamps = words});
    ASSERT_EQ(transcript.segments.size(), 2U);
    EXPECT_EQ(transcript.segments[0].text, " aaa bbb cc.");
    EXPECT_LT(transcript.segments[0].end, seconds(sentence()) + 0.1);
    EXPECT_GT(transcript.segments[1].start, seconds(sentence()) + 7.9);
  }
  EXPECT_LT(length_of(model.requests[0]), 2 * seconds(sentence()) + 1.5);
}

TEST(Times, NeverPassTheEndOfTheAudio) {
  Scripted model([](Asked request, size_t) {
    return answer(request, {{0, " one two three", 7}, {7, " invented", 9}});
  });
  const Signal signal(sentence().begin(), sentence().begin() + 48007);
  const Transcript transcript = model.run(Samples{signal}, {.word_timestamps = true});
  EXPECT_EQ(transcript.text(), " one two three");
  EXPECT_DOUBLE_EQ(transcript.duration, seconds(signal));
}

TEST(MissedSpeech, IsDecodedAgain) {
  const Signal signal = talk(3);
  const double third = seconds(signal) / 3;
  const std::vector<Line> lines{{0, " first one", third - 0.5},
                                {third, " second one", 2 * third - 0.5},
                                {2 * third, " third one", 3 * third - 0.5}};
  for (size_t missing = 0; missing < 3; ++missing) {
    Scripted model([&](Asked request, size_t number) {
      std::vector<Line> said = lines;
      said.erase(said.begin() + static_cast<ptrdiff_t>(missing));
      if (number > 0) said = {{0, lines[missing].text, length_of(request)}};
      return answer(request, said);
    });
    const Transcript transcript = model.run(Samples{signal});
    EXPECT_EQ(transcript.text(), " first one second one third one");
    ASSERT_EQ(model.requests.size(), 2U);
    EXPECT_NEAR(transcript.segments.at(missing).start, lines[missing].start, 0.1);
  }
}

TEST(Resuming, WritesNothingTwiceWhenASegmentSpansThePosition) {
  const Signal signal = talk(3);
  const double third = seconds(signal) / 3;
  Scripted model([&](Asked request, size_t) {
    if (length_of(request) < 1.5 * third)
      return answer(request, {{0, " second one.", length_of(request)}});
    return answer(request, {{0, " first one second one.", 2 * third - 0.5},
                            {2 * third, " third one.", 3 * third - 0.5}});
  });
  const auto from = [&](double position) {
    return model.run(Samples{signal}, {.resume = ResumePoint{position, "en", {}}}).text();
  };
  EXPECT_EQ(from(third - 0.2), " second one. third one.");
  EXPECT_EQ(from(2 * third - 0.8), " third one.");
}

TEST(MissedSpeech, IsNamedWhenNothingHelps) {
  Scripted model([](Asked request, size_t) { return answer(request, {}); });
  const Signal signal = join({zeros(60), sentence()});
  EXPECT_TRUE(mentions(warnings_of(model.run(Samples{signal})), "speech from 1:00 to 1:0"));
  ASSERT_EQ(model.requests.size(), 2U);
  EXPECT_FALSE(model.requests[1].search.timestamps);
}

TEST(MissedSpeech, IncludesALoopAndAPhraseTooShortForItsTime) {
  const Signal signal = talk(5);
  for (const bool loop : {true, false}) {
    Scripted model([&](Asked request, size_t number) {
      if (number > 0) return answer_all(request);
      whisper::WindowResult result =
          answer(request, {{0, " no no", loop ? -1 : length_of(request)}});
      result.quality.truncated = loop;
      return result;
    });
    const Transcript transcript = model.run(Samples{signal});
    EXPECT_EQ(transcript.segments.size(), 2U);
    EXPECT_FALSE(mentions(transcript.text(), "no"));
  }
}

TEST(MissedSpeech, IncludesASentenceThatAPhraseSwallowedButNotSlowSpeech) {
  const Signal signal = talk(5);
  const double slow = 1.5;  // Tokens a second.
  for (const double pace : {slow, 4.0}) {
    Scripted model([&](Asked request, size_t number) {
      if (number > 0) return answer_all(request);
      const double half = length_of(request) / 2;
      const auto text = [&](double rate, char letter) {
        return " " + std::string(static_cast<size_t>(rate * half), letter);
      };
      return answer(request, {{0, text(pace, 'y'), half}, {half, text(slow, 'z'), 2 * half}});
    });
    const std::string text = model.run(Samples{signal}).text();
    EXPECT_TRUE(mentions(text, "yyy"));
    EXPECT_EQ(mentions(text, "zzz"), pace == slow);
    EXPECT_EQ(model.requests.size(), pace == slow ? 1U : 2U);
  }
}

TEST(MissedSpeech, IncludesALoneWordThatTheModelHalfDoubts) {
  for (const double doubt : {0.65, 0.9}) {
    Scripted model([&](Asked request, size_t) {
      whisper::WindowResult result = answer(request, {{0, " Morning", 1}});
      result.quality.no_speech_prob = doubt;
      result.quality.avg_logprob = -1.05;
      result.quality.silent = true;
      return result;
    });
    EXPECT_EQ(model.run(Samples{say("Morning")}).text(), doubt < 0.8 ? " Morning" : "");
  }
}

TEST(MissedSpeech, IsCountedInShortPartsWhenItRepeats) {
  const Signal signal = talk(5);
  Scripted model([&](Asked request, size_t) {
    whisper::WindowResult result = answer_all(request);
    result.quality.doubtful = length_of(request) > 10;
    result.quality.compression_ratio = result.quality.doubtful ? 15 : 1;
    return result;
  });
  const Transcript transcript = model.run(Samples{signal});
  EXPECT_GE(transcript.segments.size(), 4U);
  EXPECT_EQ(warnings_of(transcript), "");
}

TEST(Language, ComesFromTheSpeechWithoutDecodingTwice) {
  const Signal signal = talk(20);
  Scripted sure([](Asked request, size_t) { return answer_all(request, "de"); });
  const Transcript transcript = sure.run(Samples{signal});
  EXPECT_EQ(transcript.language, "de");
  EXPECT_EQ(sure.requests.size(), transcript.segments.size());

  Scripted misled([](Asked request, size_t number) {
    return number == 0 ? answer_all(request, "en", 0.4) : answer_all(request, "de");
  });
  const Transcript corrected = misled.run(Samples{signal});
  EXPECT_EQ(corrected.language, "de");
  EXPECT_EQ(corrected.text(), transcript.text());
}

// The model tells this from German by its pairs of equal samples.
Signal as_french(Signal signal) {
  for (size_t i = 1; i < signal.size(); i += 2) signal[i] = signal[i - 1];
  return signal;
}

whisper::WindowResult german_or_french(Asked request, size_t /*number*/) {
  constexpr double certainty = 0.995;
  int lead = 0;
  for (size_t i = 1; i < request.samples.size(); i += 2) {
    if (request.samples[i] != 0) lead += request.samples[i] == request.samples[i - 1] ? -1 : 1;
  }
  const std::string language = lead > 0 ? "de" : "fr";
  runtime::Request obeyed = request;
  if (request.may_switch) obeyed.language.clear();
  whisper::WindowResult result = answer_all(obeyed, language);
  result.guesses = {{language, certainty}, {language == "de" ? "fr" : "de", 1 - certainty}};
  return result;
}

std::string languages_of(const Transcript& transcript) {
  std::string languages;
  for (const Segment& segment : transcript.segments) {
    if (!languages.ends_with(segment.language)) languages += " " + segment.language;
    EXPECT_EQ(segment.text.substr(1, 2), segment.language);
  }
  return languages;
}

TEST(Language, IsFollowedWithinAWindowAndBetweenWindows) {
  for (const int times : {2, 14}) {
    Scripted model(german_or_french);
    const Signal signal = join({talk(times), as_french(talk(times))});
    EXPECT_EQ(languages_of(model.run(Samples{signal}, {.language = times == 2 ? "" : " Multi"})),
              " de fr");
  }
}

TEST(Language, IsFollowedInEveryWindowOfARecordingThatKeepsChanging) {
  Scripted model(german_or_french);
  const Signal signal = join(std::vector<Signal>(6, join({talk(3), as_french(talk(3))})));
  EXPECT_EQ(languages_of(model.run(Samples{signal})), " de fr de fr de fr de fr de fr de fr");
}

TEST(Language, ThatOnlySeemsToBeSpokenCostsTwoHearingsInTwoWindows) {
  Scripted model([](Asked request, size_t) {
    whisper::WindowResult result = answer_all(request);
    result.guesses = {{"en", 0.998}, {"cy", 0.0015}, {"nn", 0.0001}};
    return result;
  });
  const Signal signal = talk(40);
  EXPECT_EQ(languages_of(model.run(Samples{signal})), " en");
  EXPECT_EQ(std::ranges::count_if(model.requests, &runtime::Request::detect_only), 4);
}

TEST(Language, DoesNotChangeForAnAccent) {
  Scripted model([](Asked request, size_t number) {
    whisper::WindowResult result = answer_all(request, number == 2 ? "ko" : "en", 0.95);
    result.quality.avg_logprob = result.language == "ko" ? -0.9 : -0.2;
    return result;
  });
  const Signal signal = talk(20);
  EXPECT_EQ(languages_of(model.run(Samples{signal})), " en");
}

TEST(Language, IsCalledAGuessWhenItIsOne) {
  const Signal signal = talk(1);
  for (const double certainty : {0.4, 0.9}) {
    Scripted model([&](Asked request, size_t) { return answer_all(request, "cs", certainty); });
    EXPECT_EQ(mentions(warnings_of(model.run(Samples{signal})), "Czech, is a guess"),
              certainty < 0.5);
  }
}

TEST(MissedSpeech, IncludesDigitsThatTheModelLostCountOf) {
  const Signal signal = join(std::vector<Signal>(10, join({say("Seven"), zeros(0.9)})));
  for (const std::string digits : {" 7777 7777 77", " 7777 7777"}) {
    Scripted model(
        [&](Asked request, size_t) { return answer(request, {{0, digits, length_of(request)}}); });
    model.run(Samples{signal});
    EXPECT_EQ(model.requests.size() == 1, digits.size() == 13);
  }
}

TEST(UnheardSound, IsDecodedOnceAndKeptOnEvidence) {
  const Signal beats = join(std::vector<Signal>(20, join({hiss(0.3, 0.3F), hiss(0.3, 0.05F)})));
  for (const std::string text : {" Thank you.", " la la la la la la", " one two three four five"}) {
    for (const float logprob : {-0.2F, -0.9F}) {
      Scripted model([&](Asked request, size_t) {
        whisper::WindowResult result = answer(request, {{0, text, 10}});
        std::ranges::fill(result.logprobs, logprob);
        return result;
      });
      const Transcript transcript = model.run(Samples{beats});
      const bool believed = text.ends_with("five") && logprob > -0.5;
      EXPECT_EQ(transcript.text(), believed ? text : "");
      EXPECT_EQ(mentions(warnings_of(transcript), "was skipped"), !believed);
      EXPECT_EQ(model.requests.at(0).search.temperatures.size(), 1U);
      EXPECT_EQ(model.run(Samples{beats}, {.prompt = text}).text(), "");
    }
  }
}

TEST(Segments, EndWhereSentencesDo) {
  const Signal signal = talk(3);
  const double third = seconds(signal) / 3;
  Scripted model([&](Asked request, size_t) {
    return answer(request, {{0, " Mr. Brown is", third / 2},
                            {third / 2, " here now. We can begin", 1.5 * third},
                            {1.5 * third, " right away. That is all for today.", 3 * third - 0.5}});
  });
  for (const bool words : {false, true}) {
    std::string cut;
    for (const Segment& segment : model.run(Samples{signal}, {.word_timestamps = words}).segments)
      cut += segment.text + "|";
    EXPECT_EQ(cut, " Mr. Brown is here now.| We can begin right away.| That is all for today.|");
  }
}

TEST(Prompts, AndHotwordsGoBeforeEveryWindow) {
  const Signal signal = talk(8);
  Scripted model;
  model.run(Samples{signal}, {.prompt = "\xef\xbb\xbf p\r\n", .hotwords = "a\r\nb"});
  EXPECT_EQ(model.tokenizer->decode(model.requests.at(0).prompt), " a b. p");
  EXPECT_EQ(model.tokenizer->decode(model.requests.at(1).prompt), " a b. p");

  const Transcript transcript = model.run(
      Samples{signal}, {.prompt = std::string(999, 'p') + "!", .hotwords = std::string(300, 'h')});
  EXPECT_TRUE(mentions(warnings_of(transcript), "prompt is trimmed"));
  EXPECT_TRUE(mentions(warnings_of(transcript), "hotwords are trimmed"));
  EXPECT_EQ(model.requests.at(2).prompt.size(), model.traits().context_tokens);
  EXPECT_EQ(model.requests.at(2).prompt.back(), '!');
}

TEST(Sequential, MovesToTheLastWholePhraseAndPromptsWithIt) {
  Scripted model([](Asked request, size_t number) {
    whisper::WindowResult result = number == 0
                                       ? answer(request, {{0, " one", 20}, {20, " unfinished"}})
                                       : answer(request, {{0, " two", 10}});
    result.quality.temperature = number == 1 ? 0.6 : 0;
    return result;
  });
  const Signal signal = hiss(65, 0.1F);
  EXPECT_EQ(model.run(Samples{signal}, {.sequential = true}).text(), " one two two");
  ASSERT_EQ(model.requests.size(), 3U);
  EXPECT_EQ(likeness(signal, model.requests[1].samples, 20), 1);
  EXPECT_EQ(length_of(model.requests[2]), 15);
  EXPECT_EQ(model.tokenizer->decode(model.requests[1].prompt), " one");
  EXPECT_TRUE(model.requests[2].prompt.empty());
}

TEST(Speakers, AreToldApartDespiteBleedAndOverlap) {
  const Signal& other = say("We would like to order some dinner now if that is all right", "en+f3");
  const std::vector<Signal> voices{
      join({sentence(), zeros(16 - seconds(sentence())), sentence()}),
      mix({}, 0.5F, join({zeros(8), other, zeros(9 - seconds(other)), other}))};
  const Signal room = hiss(25, 1e-3F);
  const std::string bytes = wave({mix(mix(room, 1, voices[0]), 0.15F, voices[1]),
                                  mix(mix(room, 1, voices[1]), 0.15F, voices[0]), room});
  Scripted model([](Asked request, size_t) {
    return answer(request, {{0, " aaa bbb cc. ddd eee ff.", length_of(request)}});
  });
  const Transcript transcript = model.run(encoded(bytes), {.speakers_by_channel = true});
  std::string heard;
  for (const Segment& segment : transcript.segments) {
    heard += segment.speaker + " at " + std::to_string(std::lround(segment.start)) + ", ";
  }
  EXPECT_EQ(heard, "Speaker 1 at 0, Speaker 2 at 8, Speaker 1 at 16, Speaker 2 at 17, ");

  const std::string twice = wave({sentence(), sentence()});
  EXPECT_EQ(Scripted().run(encoded(twice), {.speakers_by_channel = true}).segments.size(), 1U);
}

TEST(Progress, SaysWhichSegmentsHaveBeenReported) {
  const Signal signal = talk(20);
  std::vector<double> positions{0};
  double last_end = 0;
  const Observer observer{.on_segment =
                              [&](const Segment& segment) {
                                EXPECT_GE(segment.start, positions.back());
                                last_end = segment.end;
                              },
                          .on_progress =
                              [&](const Progress& progress) {
                                EXPECT_GT(progress.position, positions.back());
                                EXPECT_GE(progress.position, last_end);
                                positions.push_back(progress.position);
                              },
                          .keep_segments = false};
  EXPECT_TRUE(Scripted().run(Samples{signal}, {}, observer).segments.empty());
  EXPECT_GT(positions.size(), 3U);
  EXPECT_GT(last_end, seconds(signal) - 1);
  EXPECT_NEAR(positions.back(), seconds(signal), 0.002);
}

TEST(Queue, IsBoundedOverAllCallsAndWithdrawnOnCancelling) {
  Scripted model;
  model.stalled = true;
  const Signal signal = talk(120);
  std::atomic<bool> cancel = false;
  const auto call = [&] {
    return message_of(ErrorCode::cancelled,
                      [&] { model.run(Samples{signal}, {}, {.cancel = &cancel}); });
  };
  auto first = std::async(std::launch::async, call);
  auto second = std::async(std::launch::async, call);
  const auto submitted = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    const std::lock_guard lock(model.mutex);
    return static_cast<int>(model.requests.size());
  };
  while (submitted() <= model.capacity()) {
  }
  EXPECT_LE(submitted(), 2 * model.capacity() + 1);
  cancel = true;
  EXPECT_EQ(first.get() + second.get(), "cancelledcancelled");
  for (const auto& window : model.unanswered) EXPECT_TRUE(window->cancelled);
}

TEST(Options, AreCheckedAgainstTheModel) {
  runtime::Traits model =
      whisper::traits_of({.name = "turbo", .vocabulary = 51865, .translates = false});
  const auto complaint = [&](const TranscribeOptions& options) {
    return message_of(ErrorCode::invalid_argument,
                      [&] { pipeline::check_options(model, options); });
  };
  EXPECT_TRUE(mentions(complaint({.task = Task::translate}), "large-v3"));
  EXPECT_TRUE(mentions(complaint({.language = "Cantonese"}), "does not know"));
  EXPECT_TRUE(mentions(complaint({.search = {.beam_size = 0}}), "beam size"));
  EXPECT_TRUE(mentions(complaint({.search = {.temperatures = {NAN}}}), "temperature"));
  EXPECT_TRUE(mentions(complaint({.start = 5, .end = 5}), "after the start"));
  model.context_tokens = 0;
  EXPECT_TRUE(mentions(complaint({.hotwords = "Ada"}), "takes no hotwords"));
  model.languages = {"en"};
  EXPECT_TRUE(mentions(complaint({.language = "de"}), "only English"));
  EXPECT_NO_THROW(pipeline::check_options(model, {.language = "English"}));
}

TEST(Words, HoldWholeCharactersAndTheirPunctuation) {
  const auto split = [&](const std::string& text) {
    std::vector<runtime::Token> tokens;
    for (const char byte : text) tokens.push_back({.bytes = {byte}});
    std::string joined;
    for (const pipeline::TokenWord& word : pipeline::split_words(tokens)) {
      joined += word.text + "|";
    }
    return joined;
  };
  EXPECT_EQ(split(" In 1999, \"it's\" $4.50 - really ..."),
            " In| 1999,| \"it's\"| $4.50| - really ...|");
  EXPECT_EQ(split("他说：「你好」OK。"), "他|说：|「你|好」|OK。|");
  EXPECT_EQ(split("きょうコーヒー"), "きょ|う|コー|ヒー|");
  EXPECT_EQ(split(" ... ♪"), "");
}

TEST(Alignment, IgnoresAttentionThatIsOutOfOrder) {
  const runtime::Request request{.samples = zeros(10), .align = true};
  whisper::AttentionScores scores = answer(request, {{1, "abcd", 5}}).alignment;
  scores.values[1500 + 450] = kernels::to_half(168);  // The second token is spoken again at 9 s.
  const std::vector<double> starts = whisper::align_rows(scores, 10);
  for (int row = 0; row < 5; ++row)
    EXPECT_NEAR(starts.at(row) - whisper::attention_lag, 1 + row, 0.021);
}

TEST(Alignment, FollowsTheAttention) {
  const runtime::Request request{.samples = zeros(10), .align = true};
  const whisper::WindowResult result = answer(request, {{0, "a", 1}, {1, "bc", 7}, {7, "d", 7.5}});
  const std::vector<double> starts = whisper::align_rows(result.alignment, 10);
  const double expected[] = {0, 1, 4, 7, 7.5};
  for (size_t row = 0; row < 5; ++row)
    EXPECT_NEAR(starts.at(row) - whisper::attention_lag, expected[row], 0.021);
  EXPECT_EQ(whisper::align_rows(result.alignment, 0), std::vector<double>(5));
}

}  // namespace
}  // namespace harken::media
