// From samples to turns and labelled words, with networks that know the answer. A sample's value is
// the number of whoever speaks, and 21 means that both 2 and 1 do.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "pipeline/voices/labels.h"
#include "pipeline/voices/turns.h"

namespace harken::pipeline::voices {
namespace {

namespace segmentation = runtime::segmentation;
namespace embedding = runtime::embedding;

class KnowingNetworks final : public runtime::VoiceNetworks {
 public:
  [[nodiscard]] int batch(runtime::VoiceTask /*task*/) const override { return size; }

  std::vector<runtime::Ticket> submit(
      const std::vector<std::shared_ptr<runtime::Work>>& all) override {
    std::vector<runtime::Ticket> tickets(all.begin(), all.end());
    for (const auto& one : all) {
      auto& work = static_cast<runtime::VoiceWork&>(*one);
      const std::vector<float>& samples = work.request.samples;
      work.result = work.task == runtime::VoiceTask::segment ? segment(samples) : embed(samples);
      work.answer();
    }
    return tickets;
  }

  int size = 3;
  bool confused = false;  // The segmentation takes everyone for one speaker.
  int clips = 0;

 private:
  [[nodiscard]] std::vector<float> segment(const std::vector<float>& samples) const {
    std::vector<int> met;
    const auto own = [&](int person) {
      if (std::ranges::count(met, person) == 0) met.push_back(person);
      return confused ? 0 : std::ranges::find(met, person) - met.begin();
    };
    std::vector<float> out(size_t{segmentation::frames} * segmentation::classes);
    for (int frame = 0; frame < segmentation::frames; ++frame) {
      const auto code = static_cast<int>(
          samples.at(segmentation::lead_samples + (frame * segmentation::frame_samples) + 135));
      const auto chosen = code == 0   ? 0
                          : code < 10 ? 1 + own(code)
                                      : 3 + own(code / 10) + own(code % 10);
      out.at((frame * segmentation::classes) + chosen) = 1;
    }
    return out;
  }

  std::vector<float> embed(const std::vector<float>& samples) {
    EXPECT_EQ(samples.size(), size_t{embedding::samples});
    ++clips;
    std::vector<float> out(embedding::values);
    for (float& value : out) value = std::normal_distribution<float>(0, 0.06F)(random_);
    for (size_t i = 0; i < samples.size(); ++i) {
      const auto person = static_cast<size_t>(samples[i]);
      const size_t part = 1 + (i * embedding::parts / samples.size());
      out[person] += 1.0F / embedding::samples;
      out[(part * embedding::width) + person] += 1.0F * embedding::parts / embedding::samples;
    }
    return out;
  }

  std::mt19937 random_{1};
};

using Script = std::vector<std::pair<int, double>>;  // Who, and for how long.

Evidence listen(KnowingNetworks& networks, const Script& script) {
  Listener listener(networks, [] {});
  for (const auto& [code, seconds] : script)
    listener.add(std::vector<float>(std::lround(seconds * sample_rate), static_cast<float>(code)));
  return listener.finish();
}

void expect_turns(const Evidence& evidence, const std::vector<Turn>& expected, double within) {
  const std::vector<Turn> turns = find_turns(evidence, cluster(evidence.clips, 1, most_speakers));
  ASSERT_EQ(turns.size(), expected.size());
  for (size_t i = 0; i < turns.size(); ++i) {
    EXPECT_NEAR(turns[i].span.start, expected[i].span.start, within) << i;
    EXPECT_NEAR(turns[i].span.end, expected[i].span.end, within) << i;
    for (size_t j = 0; j < i; ++j)
      EXPECT_EQ(turns[i].speaker == turns[j].speaker, expected[i].speaker == expected[j].speaker);
  }
}

TEST(Voices, TurnsKeepTheirTimesAndOverlapsInBatchesOfAnySize) {
  for (const int size : {1, 3, 64}) {
    KnowingNetworks networks;
    networks.size = size;
    const Evidence evidence = listen(
        networks, {{0, 1}, {1, 12}, {21, 1}, {2, 8}, {0, 20}, {3, 6}, {0, 0.2}, {3, 2}, {1, 4}});
    expect_turns(evidence, {{{1, 14}, 1}, {{13, 22}, 2}, {{42, 50.2}, 3}, {{50.2, 54.2}, 1}}, 0.06);
    EXPECT_LE(networks.clips, 22) << "33 s of speech are embedded about once";
  }
}

TEST(Voices, EveryLengthIsHeardToItsEnd) {
  for (const double seconds : {0.1, 0.5, 9.99, 10.0, 10.001, 14.995, 15.0, 15.02}) {
    KnowingNetworks networks;
    expect_turns(listen(networks, {{1, seconds}}), {{{0, seconds}, 1}}, 0.06);
  }
  KnowingNetworks networks;
  expect_turns(listen(networks, {}), {}, 0);
}

TEST(Voices, EmbeddingsFindAChangeThatTheSegmentationMisses) {
  KnowingNetworks networks;
  networks.confused = true;
  expect_turns(listen(networks, {{1, 10.9}, {2, 12.3}, {1, 7}}),
               {{{0, 10.9}, 1}, {{10.9, 23.2}, 2}, {{23.2, 30.2}, 1}}, 0.45);
}

TEST(Voices, ARareSpeakerOfALongRecordingIsFound) {
  Script script(400, {1, 5});
  for (size_t i = 0; i < script.size(); i += 2) script[i].first = 2;
  for (const size_t i : {3, 201, 397}) script[i].first = 3;
  KnowingNetworks networks;
  const Evidence evidence = listen(networks, script);
  EXPECT_EQ(cluster(evidence.clips, 1, most_speakers).size(), 3U);
  EXPECT_EQ(cluster(evidence.clips, 5, 5).size(), 5U);
  for (const Cluster& one : cluster(evidence.clips, 2, 2)) EXPECT_GT(one.seconds, 900);
}

TEST(Voices, ASampleNamesOnlyTheSpeakerWhoIsMostLikeIt) {
  const std::vector<Cluster> clusters{{{1, 1, 0}}, {{9, 1, 0}}, {{0, 0, 1}}};
  EXPECT_EQ(match(clusters, std::vector<Voice>{{0, 0, -1}, {1, 0, 0}}), (std::vector{-1, 1, -1}));
}

Segment spoken(const std::vector<std::string>& words) {
  Segment segment{.tokens = {900}};
  for (const std::string& word : words) {
    const auto id = static_cast<int>(segment.words.size());
    segment.words.push_back({word, segment.end, segment.end + 0.3, 1, {{id}}});
    segment.tokens.push_back(id);
    segment.text += word;
    segment.end += 0.3;
  }
  segment.tokens.push_back(901);
  return segment;
}

TEST(Labeller, SplitsASegmentWhereItsSentenceEnds) {
  const std::vector<SpeakerTurn> turns{{0, 0.78, "Ada"}, {0.78, 2, "Bo"}};
  const std::vector<Segment> parts =
      Labeller(turns).split(spoken({" Is", " it?", " It", " is", " so."}));
  ASSERT_EQ(parts.size(), 2U);
  EXPECT_EQ(parts[0].speaker + parts[0].text + " " + parts[1].speaker + parts[1].text,
            "Ada Is it? Bo It is so.");
  EXPECT_EQ(parts[0].tokens, (std::vector{900, 0, 1}));
  EXPECT_EQ(parts[1].tokens, (std::vector{2, 3, 4, 901}));
  EXPECT_EQ(parts[0].end, 0.6);
  EXPECT_EQ(parts[1].start, 0.6);
}

TEST(Labeller, AMurmurTakesNoWordAndAStrayWordGoesToTheNearest) {
  const Segment segment = spoken({" One", " two", " three", " four"});
  const auto only_speaker = [&](const std::vector<SpeakerTurn>& turns) {
    const std::vector<Segment> parts = Labeller(turns).split(segment);
    return parts.size() == 1 ? parts[0].speaker : "several";
  };
  EXPECT_EQ(only_speaker({{0, 0.35, "Ada"}, {0.3, 0.6, "Bo"}, {0.55, 1.2, "Ada"}}), "Ada");
  EXPECT_EQ(only_speaker({{30, 31, "Ada"}, {9, 10, "Bo"}}), "Bo");
  EXPECT_EQ(only_speaker({}), "Speaker 1");
}

}  // namespace
}  // namespace harken::pipeline::voices
