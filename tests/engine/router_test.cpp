// Which model gets a window, and which models a machine gets.
#include "engine/router.h"

#include <gtest/gtest.h>

#include "engine/defaults.h"
#include "harken/error.h"

namespace harken::engine {
namespace {

using runtime::Heard;
using runtime::Request;

struct Fixed final : runtime::Recogniser {
  Fixed(runtime::Traits its_traits, Heard its_answer)
      : model(std::move(its_traits)), answer(std::move(its_answer)) {}

  struct Ready final : runtime::Promised {
    explicit Ready(Heard its_heard) : heard(std::move(its_heard)) {}
    bool ready() override { return true; }
    Heard take() override { return heard; }
    Heard heard;
  };

  const runtime::Traits& traits() const override { return model; }
  std::vector<int> tokenize(std::string_view text) const override {
    return {text.begin(), text.end()};
  }
  int capacity() const override { return 1; }
  runtime::Ticket submit(Request request, std::shared_ptr<base::Bell> /*bell*/) override {
    requests.push_back(std::move(request));
    return runtime::Ticket(std::make_shared<Ready>(answer));
  }

  runtime::Traits model;
  Heard answer;
  std::vector<Request> requests;
};

Heard in(const std::string& language, double certainty, double logprob) {
  return {.language = language,
          .guesses = {{language, certainty}},
          .written = {language, certainty},
          .quality = {.avg_logprob = logprob}};
}

struct Pair {
  Pair(Heard own, const Heard& other)
      : first({.name = "first", .languages = {"en", "fr"}}, std::move(own)),
        standby([this, other](const std::atomic<bool>&) {
          ++loads;
          if (offline) throw Error(ErrorCode::network, "no hub");
          auto model = std::make_unique<Fixed>(
              runtime::Traits{.name = "second", .context_tokens = 3}, other);
          second = model.get();
          return model;
        }) {}

  // As the pipeline does: it sleeps until the bell rings.
  Heard hear(Request request = {}) {
    const auto bell = std::make_shared<base::Bell>();
    const runtime::Ticket ticket = router.submit(std::move(request), bell);
    while (!ticket.ready()) bell->wait();
    return ticket.take();
  }

  Fixed first;
  Fixed* second = nullptr;
  int loads = 0;
  bool offline = false;
  Standby standby;
  Router router{first, standby};
};

TEST(Router, LoadsNoSecondModelForSureTextAPreviewOrAKnownLanguage) {
  Pair sure(in("en", 1, -0.05), {}), unsure(in("en", 1, -0.7), {});
  EXPECT_EQ(sure.hear().model, "first");
  EXPECT_EQ(unsure.hear({.language = "en"}).model, "first");
  EXPECT_TRUE(unsure.hear({.preview = true}).quality.doubtful);
  EXPECT_EQ(sure.loads + unsure.loads, 0);
}

TEST(Router, GivesOtherLanguagesToTheSecond) {
  Pair pair(in("en", 0.9, -0.7), in("ja", 0.6, -0.5));
  EXPECT_EQ(pair.hear().language, "ja");
  EXPECT_EQ(pair.hear({.language = "ja", .hotwords = "Kyoto"}).model, "second");
  EXPECT_EQ(pair.first.requests.size(), 1U);
  EXPECT_EQ(pair.second->requests.back().prompt, (std::vector<int>{' ', 'K', 'y'}));
  EXPECT_EQ(pair.loads, 1);
}

TEST(Router, WakesACallerWhoSleepsBeforeAsking) {
  Pair pair({}, in("ja", 1, -0.1));
  const auto bell = std::make_shared<base::Bell>();
  const runtime::Ticket ticket = pair.router.submit({.language = "ja"}, bell);
  while (true) {
    ASSERT_TRUE(bell->wait(std::chrono::seconds(20)));
    if (ticket.ready()) break;
  }
  EXPECT_EQ(ticket.take().model, "second");
}

TEST(Router, KeepsTheFirstTextForAnAccent) {
  EXPECT_EQ(Pair(in("en", 1, -0.3), in("en", 1, -0.2)).hear().model, "first");
  EXPECT_EQ(Pair(in("en", 1, -0.3), in("zh", 0.7, -0.9)).hear().model, "first");
}

TEST(Router, TellsAModelThatStraysFromASpeakerWhoSwitches) {
  const Request french{.language = "fr", .may_switch = true};
  EXPECT_EQ(Pair(in("en", 1, -0.1), in("fr", 1, -0.3)).hear(french).model, "second");
  EXPECT_EQ(Pair(in("en", 1, -0.1), in("en", 1, -0.3)).hear(french).model, "first");
}

TEST(Router, LeavesANamedLanguageToTheModelThatCanObey) {
  Pair pair(in("en", 1, -0.1), in("en", 1, -0.3));
  EXPECT_EQ(pair.hear({.language = "fr"}).model, "second");
  EXPECT_EQ(pair.second->requests.back().language, "fr");
  EXPECT_TRUE(pair.second->requests.back().checks_language);
}

TEST(Router, FollowsAChangeToAnUnknownLanguage) {
  Heard mixed = in("en", 1, -0.15);
  mixed.phrases = {{.span = {0, 9}, .logprob = -0.02},
                   {.span = {9, 14}, .logprob = -0.6, .garbled = true}};
  Pair pair(mixed, in("ja", 0.95, -0.3));
  const Heard divided = pair.hear({.language = "en", .divisible = true});
  EXPECT_FALSE(divided.phrases.at(0).set_aside);
  EXPECT_TRUE(divided.phrases.at(1).set_aside);
  EXPECT_EQ(pair.loads, 0);
  pair.first.answer.phrases = {mixed.phrases[1]};
  EXPECT_EQ(pair.hear({.language = "en", .divisible = true}).language, "ja");
  pair.first.answer = {.quality = {.silent = true}};
  EXPECT_EQ(
      pair.hear({.samples = std::vector<float>(48000), .language = "en", .retry = true}).language,
      "ja");
}

TEST(Router, SaysSoWhenTheSecondCannotBeHad) {
  Pair pair(in("en", 1, -0.7), {});
  pair.offline = true;
  EXPECT_NE(pair.hear().warning.find("no hub"), std::string::npos);
  EXPECT_THROW(pair.hear({.language = "ja"}), Error);
  EXPECT_EQ(pair.loads, 1);
}

TEST(Defaults, SuitTheMachineAndTheJob) {
  const Means roomy{.megabytes = 8000};
  EXPECT_EQ(default_model(roomy, {}), "parakeet+small");
  EXPECT_EQ(default_model({.megabytes = 1300}, {}), "parakeet+base");
  EXPECT_EQ(default_model({.megabytes = 800}, {}), "small");
  EXPECT_EQ(default_model({.megabytes = 400}, {}), "base");
  EXPECT_EQ(default_model({.megabytes = 8000, .slow = true}, {}), "base");
  EXPECT_EQ(default_model({.gpu = true, .megabytes = 8000}, {}), "turbo");
  EXPECT_EQ(default_model(roomy, {.task = Task::translate}), "small");
  EXPECT_EQ(default_model(roomy, {.weights = Weights::int4}), "small");
  EXPECT_EQ(default_model({.megabytes = 2000}, {.weights = Weights::f16}), "small");
  const auto for_job = [&](const TranscribeOptions& job) {
    return default_model(roomy, {.only_for = job});
  };
  EXPECT_EQ(for_job({.language = "German", .hotwords = "Kant"}), "parakeet+small");
  EXPECT_EQ(for_job({.language = "ja"}), "small");
  EXPECT_EQ(for_job({.prompt = "Dear all,"}), "small");
}

}  // namespace
}  // namespace harken::engine
