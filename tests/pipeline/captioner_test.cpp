// The captioner alone, given chores by hand and a model that says a word every half second.
#include "pipeline/captioner.h"

#include "pipeline/scripted.h"

namespace harken::media {
namespace {

using Type = LiveEvent::Type;

// Each sample holds its own time, so the model knows where a window lies.
double start_of(const runtime::Request& request) { return request.samples.front(); }

std::string words_between(double start, double end) {
  std::string text;
  for (long word = std::lround(2 * start); word < std::lround(2 * end); ++word) {
    text += " w" + std::to_string(100 + word);
  }
  return text;
}

whisper::WindowResult count_aloud(const runtime::Request& request, size_t /*number*/) {
  const double start = start_of(request), first = std::round(2 * start) / 2;
  const double last = std::round(2 * (start + length_of(request))) / 2;
  return answer(request,
                {{std::max(first - start, 0.0), words_between(first, last), last - start}});
}

class Captions {
 public:
  explicit Captions(LiveOptions options = {.previews = false},
                    const Scripted::Script& script = count_aloud)
      : model(script), options_(std::move(options)) {}

  // Lets audio arrive up to this time, and does all that can then be done.
  void run_to(double time) {
    if (!captioner) {
      captioner.emplace(
          model, options_, chores, [&](const LiveEvent& event) { events.push_back(event); },
          nullptr);
    }
    Signal signal;
    for (int64_t at = captioner->position(); at < pipeline::samples_in(time); ++at) {
      signal.push_back(static_cast<float>(pipeline::seconds_of(at)));
    }
    captioner->add_audio(signal);
    for (int round = 0; round < 40; ++round) captioner->work();
  }

  void phrase(double start, double end) {
    chores.push_back({.begin = pipeline::samples_in(start), .end = pipeline::samples_in(end)});
  }
  void open_phrase(double start) {
    chores.push_back({.begin = pipeline::samples_in(start), .open = true});
  }
  void close_phrase(double end) {
    chores.back().end = pipeline::samples_in(end), chores.back().open = false;
  }

  [[nodiscard]] std::string said(Type type) const {
    std::string text;
    for (const LiveEvent& event : events) text += event.type == type ? event.text : "";
    return text;
  }

  Scripted model;
  std::deque<pipeline::Chore> chores;
  std::vector<LiveEvent> events;
  std::optional<pipeline::Captioner> captioner;

 private:
  LiveOptions options_;
};

TEST(Captioner, HearsAudioAgainForAModelThatTakesNoForcedText) {
  Captions captions;
  captions.model.model.context_tokens = 0;
  captions.open_phrase(1);
  for (int second = 2; second <= 20; ++second) captions.run_to(second);
  captions.close_phrase(20);
  captions.run_to(20.2);
  captions.run_to(22);  // Text without a stop waits for more.
  EXPECT_EQ(captions.said(Type::final), words_between(0.7, 20));
  const auto& requests = captions.model.requests;
  EXPECT_LT(start_of(requests.at(1)), start_of(requests[0]) + length_of(requests[0]) - 3);
}

TEST(Captioner, HearsAPhraseAfterTheLastOneAndSaysOnlyWhatIsNew) {
  Captions captions;
  captions.phrase(0, 3);
  captions.run_to(3);
  captions.phrase(3, 5);
  captions.run_to(5);
  ASSERT_EQ(captions.events.size(), 2U);
  EXPECT_EQ(captions.events[1].text, words_between(3, 5));
  EXPECT_EQ(captions.events[1].start, 3);
  EXPECT_EQ(captions.events[1].end, 5);
  EXPECT_EQ(captions.model.tokenizer->decode(captions.model.requests.at(1).prefix),
            words_between(0, 3));
}

TEST(Captioner, ForgetsContextAcrossALongPauseOrAFlush) {
  for (const bool flush : {false, true}) {
    Captions captions;
    captions.phrase(0, 3);
    if (flush)
      captions.chores.push_back(
          {pipeline::Chore::Kind::flush, pipeline::samples_in(3), pipeline::samples_in(3)});
    captions.run_to(3);
    const double next = flush ? 4 : 10;
    captions.phrase(next, next + 2);
    captions.run_to(next + 2);
    EXPECT_TRUE(captions.model.requests.at(1).prefix.empty());
    EXPECT_NEAR(start_of(captions.model.requests[1]), next - 0.3, 1e-3);
  }
}

TEST(Captioner, MakesUnbrokenSpeechFinalOnceAndInTime) {
  for (const size_t context : {223, 0}) {
    Captions captions;
    captions.model.model.context_tokens = context;
    captions.open_phrase(0);
    for (int time = 1; time <= 60; ++time) {
      captions.run_to(time);
      EXPECT_LT(captions.captioner->backlog(), pipeline::samples_in(7));
    }
    captions.close_phrase(60);
    captions.run_to(60);
    captions.run_to(62);
    EXPECT_EQ(captions.said(Type::final), words_between(0, 60));
    for (const runtime::Request& request : captions.model.requests) {
      EXPECT_LE(length_of(request), 30);
      EXPECT_LE(request.prefix.size(), context);
    }
  }
}

TEST(Captioner, CatchesUpWithManyPhrasesInOneWindow) {
  Captions captions;
  for (int start = 0; start < 30; start += 2) captions.phrase(start, start + 2);
  captions.run_to(30);
  EXPECT_EQ(captions.said(Type::final), words_between(0, 30));
  EXPECT_EQ(captions.model.requests.size(), 2U);
}

TEST(Captioner, TriesAgainWithoutContextWhenTheModelAddsNothing) {
  Captions captions({.previews = false}, [](const runtime::Request& request, size_t number) {
    return request.prefix.empty() ? count_aloud(request, number)
                                  : answer(request, {{0, words_between(0, 3)}});
  });
  captions.phrase(0, 3);
  captions.run_to(3);
  captions.phrase(3, 5);
  captions.run_to(5);
  EXPECT_EQ(captions.said(Type::final), words_between(0, 5));
  EXPECT_EQ(captions.model.requests.size(), 3U);
}

TEST(Captioner, APreviewIsCheapAndGivesWayToFinalText) {
  Captions captions({.previews = true});
  captions.open_phrase(0);
  captions.model.stalled = true;
  captions.run_to(1);
  ASSERT_EQ(captions.model.requests.size(), 1U);
  EXPECT_EQ(captions.model.requests[0].search.beam_size, 1);
  EXPECT_FALSE(captions.model.requests[0].urgent);

  captions.model.stalled = false;
  captions.close_phrase(2);
  captions.run_to(2);
  EXPECT_TRUE(captions.model.unanswered.at(0)->cancelled);
  EXPECT_TRUE(captions.model.requests.at(1).urgent);
  EXPECT_EQ(captions.said(Type::partial) + captions.said(Type::final), words_between(0, 2));
}

TEST(Captioner, HoldsBackAnUnsureStopInCaseTheSpeakerGoesOn) {
  for (const double next : {4.0, 6.0}) {
    Captions captions({.language = "en"}, [](const runtime::Request& request, size_t number) {
      whisper::WindowResult result = length_of(request) > 4
                                         ? answer(request, {{0, " We should", 3}, {4, " meet."}})
                                         : answer(request, {{0, " We should."}});
      if (number == 0) result.logprobs.back() = -1;
      return result;
    });
    captions.phrase(0, 3);
    captions.chores.push_back({pipeline::Chore::Kind::end_turn, 0, pipeline::samples_in(3)});
    captions.run_to(3.5);
    EXPECT_EQ(captions.said(Type::partial) + "|" + captions.said(Type::final), " We should.|");
    if (next < 5) captions.phrase(next, next + 1);
    captions.run_to(next + 1);
    EXPECT_EQ(captions.said(Type::final), next < 5 ? " We should meet." : " We should.");
    EXPECT_EQ(captions.events.back().type, Type::turn_ended);
  }
}

TEST(Captioner, HearsPhrasesSinglyWhenTheModelStopsAfterTheFirst) {
  Captions captions({.previews = false}, [](const runtime::Request& request, size_t number) {
    return number == 0 ? answer(request, {{0, words_between(0, 3), 3}})
                       : count_aloud(request, number);
  });
  captions.phrase(0, 2.8);
  captions.phrase(3.2, 6);
  captions.run_to(6);
  EXPECT_EQ(captions.said(Type::final), words_between(0, 6));
}

TEST(Captioner, LosesNeitherSideOfAHesitation) {
  for (const Line& kept : {Line{0, words_between(0, 3), 3}, Line{3.5, words_between(3.5, 6), 6}}) {
    Captions captions({.previews = false}, [&](const runtime::Request& request, size_t number) {
      if (number == 0) return answer(request, {{0, " Well, I thought...", 3}});
      return number == 1 ? answer(request, {kept}) : answer(request, {{0, " Not now.", 2}});
    });
    captions.phrase(0, 2.8);
    captions.run_to(3.1);
    captions.phrase(3.6, 6);
    captions.run_to(6.2);
    EXPECT_EQ(captions.said(Type::final), " Well, I thought... Not now.");
  }
}

TEST(Captioner, SettlesTheLanguageOnlyOnEnoughSureSpeech) {
  Captions captions({.previews = false}, [](const runtime::Request& request, size_t number) {
    return answer(request, {{0, " ja"}}, "de", number == 1 ? 0.5 : 0.9);
  });
  for (const auto& [start, end] : {std::pair(0, 1), {10, 13}, {20, 23}, {30, 33}}) {
    captions.phrase(start, end);
    captions.run_to(end);
  }
  std::string asked;
  for (const runtime::Request& request : captions.model.requests) asked += request.language + ",";
  EXPECT_EQ(asked, ",,,de,");
}

}  // namespace
}  // namespace harken::media
