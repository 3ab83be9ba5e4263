// The search and the fallback, against a language model that the test writes.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "models/whisper/decode/grammar.h"
#include "models/whisper/decode/repetition.h"
#include "models/whisper/decode/window_job.h"
#include "models/whisper/network/encoder.h"
#include "whisper/toy_model.h"

namespace harken::whisper {
namespace {

constexpr int end = toy_tokens.end;
int at(double seconds) { return toy_tokens.first_timestamp + std::lround(seconds * 50); }

// The probabilities of what follows the text so far.
using Chances = std::map<int, double>;
using LanguageModel = std::function<Chances(const std::string& text)>;

// Stands in for the decoder. Like the real one it knows a row's history only through its cells.
class ScriptedDecoder {
 public:
  LanguageModel model;
  float no_speech = 0;
  DecoderLimits limits{.rows = 64, .picks = 32, .cells = 4000};
  int steps = 0;

  WindowResult run(runtime::Request request) {
    request.language = "en";
    request.search.timestamps = false;
    if (request.samples.empty()) request.samples.resize(clip_samples);
    const auto tokenizer = toy_.tokenizer();
    WindowJob job(std::move(request), toy_.model, *tokenizer);
    job.slot = 0;
    std::vector<int> cells(limits.cells);
    std::iota(cells.begin(), cells.end(), 0);
    while (!job.done()) {
      if (const int wanted = std::min(job.cells_wanted(), limits.cells); wanted > 0) {
        job.begin_phase({cells.begin(), cells.begin() + wanted});
      }
      StepInput input;
      job.add_rows(input, limits);
      EXPECT_LE(input.rows(), limits.rows);
      job.advance(step(input));
      ++steps;
    }
    return job.result();
  }

 private:
  StepOutput step(const StepInput& input) {
    for (int row = 0; row < input.rows(); ++row) cache_[input.cells[row]] = input.tokens[row];
    StepOutput output{.choices = input.choices};
    for (int pick = 0; pick < input.picks(); ++pick) {
      const int row = input.picked[pick];
      std::string text;
      for (int i = 0; i <= input.positions[row]; ++i) {
        const int token = cache_.at(input.table[input.starts[row] + i]);
        token < end ? text.push_back(static_cast<char>(token)) : text.clear();
      }
      answer(model(text), input.rules[pick], input.tokens[row], output);
      output.rows.push_back(pick);
    }
    return output;
  }

  void answer(const Chances& chances, const kernels::PickRule& rule, int token,
              StepOutput& output) const {
    std::vector<std::pair<double, int>> ranked;
    for (const auto& [next, chance] : chances) {
      const double gumbel = -std::log(-std::log(kernels::pick_uniform(rule.key, next)));
      ranked.emplace_back(-std::log(chance) - (rule.temperature * gumbel), next);
    }
    std::sort(ranked.begin(), ranked.end());
    ranked.resize(output.choices, {0, -1});
    for (const auto& [score, next] : ranked) output.words.push_back(next);
    for (const auto& [score, next] : ranked) {
      const auto logprob = static_cast<float>(next < 0 ? -INFINITY : std::log(chances.at(next)));
      output.words.push_back(std::bit_cast<int32_t>(logprob));
    }
    const bool watching = rule.watched == toy_tokens.no_speech && token == toy_tokens.start;
    output.words.push_back(std::bit_cast<int32_t>(watching ? no_speech : 0.0F));
  }

  ToyCheckpoint toy_;
  std::map<int, int> cache_;
};

std::string text_of(const WindowResult& result) {
  return {result.tokens.begin(), result.tokens.end()};
}

// "a" is the likelier start, and "bz" the likelier text.
Chances garden_path(const std::string& text) {
  if (text.empty()) return {{'a', 0.6}, {'b', 0.4}};
  if (text == "a") return {{'x', 0.55}, {'y', 0.45}};
  if (text == "b") return {{'z', 1}};
  return {{end, 1}};
}

LanguageModel reciting(const std::string& poem) {
  return [poem](const std::string& text) -> Chances {
    return {{text.size() < poem.size() ? poem[text.size()] : end, 0.9}};
  };
}

TEST(Search, GreedyTakesTheLikeliestTokenAndBeamsTheLikeliestText) {
  ScriptedDecoder decoder;
  decoder.model = garden_path;
  EXPECT_EQ(text_of(decoder.run({.search = {.beam_size = 1}})), "ax");
  const WindowResult result = decoder.run({.search = {.beam_size = 2}});
  EXPECT_EQ(text_of(result), "bz");
  EXPECT_NEAR(result.quality.avg_logprob, std::log(0.4) / 3, 1e-6);
  EXPECT_FALSE(result.quality.doubtful || result.quality.truncated);
}

TEST(Search, PatienceWaitsForALongerBetterText) {
  ScriptedDecoder decoder;
  decoder.model = [](const std::string& text) -> Chances {
    if (text.empty()) return {{'a', 1}};
    if (text.size() < 3) return {{'a', 0.7}, {end, 0.3}};
    return {{text.size() < 9 ? 'a' : end, 1}};
  };
  EXPECT_EQ(text_of(decoder.run({.search = {.beam_size = 2}})), "aa");
  EXPECT_EQ(text_of(decoder.run({.search = {.beam_size = 2, .patience = 2}})), "aaaaaaaaa");
}

TEST(Search, SamplesDependOnTheSeedAloneAndTheBestIsKept) {
  ScriptedDecoder decoder;
  decoder.model = garden_path;
  std::set<std::string> alone;
  int best = 0;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const runtime::Request one{.search = {.best_of = 1, .temperatures = {1}, .seed = seed}};
    alone.insert(text_of(decoder.run(one)));
    EXPECT_EQ(text_of(decoder.run(one)), text_of(decoder.run(one)));
    best += text_of(decoder.run({.search = {.best_of = 15, .temperatures = {1}, .seed = seed}})) ==
            "bz";
  }
  EXPECT_EQ(alone, (std::set<std::string>{"ax", "ay", "bz"}));
  EXPECT_EQ(best, 30);
}

TEST(Search, ALongPromptIsReadOverSeveralStepsAndAPrefixIsKept) {
  ScriptedDecoder decoder;
  decoder.model = garden_path;
  decoder.no_speech = 0.25F;
  const WindowResult result = decoder.run(
      {.prompt = std::vector<int>(223, 'p'), .prefix = {'b'}, .search = {.beam_size = 1}});
  EXPECT_EQ(text_of(result), "bz");
  EXPECT_EQ(result.quality.no_speech_prob, 0.25);
  EXPECT_EQ(decoder.steps, 5);
}

TEST(Search, AWideBeamReusesTheCellsOfDroppedBeams) {
  ScriptedDecoder decoder;
  decoder.limits.cells = 200;
  decoder.model = [](const std::string& text) -> Chances {
    if (text.size() == 100) return {{end, 1}};
    const double slip = text.find('?') == std::string::npos ? 0.99 : 0.2;
    return {{'A' + (text.size() * text.size() % 53), slip}, {'?', 0.01}};
  };
  const WindowResult result = decoder.run({.search = {.beam_size = 8, .temperatures = {0}}});
  EXPECT_EQ(result.tokens.size(), 100);
  EXPECT_EQ(text_of(result).find('?'), std::string::npos);
  EXPECT_FALSE(result.quality.truncated);
}

TEST(Fallback, ALoopIsCutEarlyAndAWarmerAttemptReplacesIt) {
  ScriptedDecoder decoder;
  decoder.model = [](const std::string& text) -> Chances {
    if (text.empty()) return {{'n', 0.51}, {'y', 0.49}};
    return {{text[0] == 'n' ? 'o' : end, 1}};
  };
  const WindowResult cut = decoder.run({.search = {.beam_size = 1, .temperatures = {0}}});
  EXPECT_EQ(text_of(cut), "no");
  EXPECT_TRUE(cut.quality.truncated && cut.quality.doubtful);
  EXPECT_LT(decoder.steps, 40);

  const WindowResult mended = decoder.run({.search = {.beam_size = 1}});
  EXPECT_EQ(text_of(mended), "y");
  EXPECT_GT(mended.quality.temperature, 0);
  EXPECT_FALSE(mended.quality.doubtful);
}

TEST(Search, BeamsThatNeverMeetStillReachTheirEnd) {
  constexpr size_t length = 200;
  ScriptedDecoder decoder;
  decoder.model = [](const std::string& text) -> Chances {
    if (text.empty()) return {{'a', 0.3}, {'b', 0.2}, {'c', 0.2}, {'d', 0.15}, {'e', 0.15}};
    const auto letter = kernels::mix_bits(static_cast<uint32_t>(text.size())) % 26;
    return {{text.size() < length ? 'a' + static_cast<int>(letter) : end, 1}};
  };
  static_assert(5 * length > usual_beam_cells(5));
  const WindowResult result = decoder.run({.search = {.beam_size = 5}});
  EXPECT_EQ(result.tokens.size(), length);
  EXPECT_FALSE(result.quality.truncated);
  EXPECT_EQ(result.quality.temperature, 0);
}

TEST(Fallback, RealRepeatsAreKept) {
  std::string chant;
  for (int i = 0; i < 20; ++i) chant += " go on";
  ScriptedDecoder decoder;
  decoder.model = reciting(chant);
  const WindowResult result = decoder.run({});
  EXPECT_EQ(text_of(result), chant);
  EXPECT_EQ(result.quality.temperature, 0);
}

TEST(Fallback, SilenceNeedsBothAnUnlikelyTextAndALikelyNoSpeech) {
  ScriptedDecoder decoder;
  decoder.no_speech = 0.9F;
  decoder.model = reciting("thanks");
  EXPECT_FALSE(decoder.run({}).quality.silent);
  decoder.model = [](const std::string& text) { return Chances{{text.empty() ? 'a' : end, 0.1}}; };
  decoder.steps = 0;
  EXPECT_TRUE(decoder.run({}).quality.silent);
  EXPECT_EQ(decoder.steps, 2);
  decoder.no_speech = 0.1F;
  const WindowResult result = decoder.run({});
  EXPECT_TRUE(result.quality.doubtful && !result.quality.silent);
}

TEST(Repetition, RepeatsThatCannotFitTheAudioAreALoop) {
  std::vector<int> tokens{at(0), 'x', at(8)};
  for (int i = 0; i < 6; ++i) tokens.insert(tokens.end(), {at(8), 'a', 'b', 'c', at(8.2)});
  EXPECT_EQ(find_loop(toy_tokens, tokens, 30), std::nullopt);
  EXPECT_EQ(find_loop(toy_tokens, tokens, 9), 7);
}

bool allows(const std::vector<int>& tokens, int next) {
  const auto rule = next_rule(toy_tokens, tokens, true);
  return (next >= rule.first_begin && next < rule.first_end) ||
         (next >= rule.second_begin && next < rule.second_end);
}

TEST(Grammar, TimestampsComeInPairsAndNeverFall) {
  EXPECT_TRUE(allows({}, at(1)));
  EXPECT_FALSE(allows({}, at(1.02)) || allows({}, 'a') || allows({}, end));
  EXPECT_TRUE(allows({at(0)}, 'a'));
  EXPECT_FALSE(allows({at(0)}, at(2)) || allows({at(0)}, toy_tokens.no_timestamps));
  EXPECT_TRUE(allows({at(1), 'a'}, at(1.02)) && allows({at(1), 'a'}, at(30)));
  EXPECT_FALSE(allows({at(1), 'a'}, at(1)));
  EXPECT_TRUE(allows({at(1), 'a', at(2)}, at(2)) && allows({at(1), 'a', at(2)}, end));
  EXPECT_FALSE(allows({at(1), 'a', at(2)}, 'b') || allows({at(1), 'a', at(2)}, at(1.98)));
  EXPECT_FALSE(allows({at(1), 'a', at(2), at(2)}, at(3)));
}

}  // namespace
}  // namespace harken::whisper
