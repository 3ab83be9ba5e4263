#include <hwy/targets.h>

#include <numbers>

#include "audio/media.h"
#include "models/silero/network.h"
#include "pipeline/cutter.h"

namespace harken::media {
namespace {

// A buzz through two moving formants: enough like a vowel to leave the network in two minds.
Signal vowel_like() {
  Signal signal(40 * audio::frame_samples);
  for (size_t i = 0; i < signal.size(); ++i) {
    const double t = static_cast<double>(i) / sample_rate;
    const auto formant = [](double offset, double width) {
      return 1 / (1 + offset * offset / (width * width));
    };
    double sum = 0;
    for (int n = 1; n < 25; ++n) {
      const double hertz = n * (130 + 20 * std::cos(7 * t));
      sum += std::sin(2 * std::numbers::pi * n * (130 * t + 20.0 / 7 * std::sin(7 * t))) *
             (formant(hertz - 600 - 200 * std::sin(11 * t), 120) +
              0.5 * formant(hertz - 1500 - 400 * std::cos(9 * t), 150));
    }
    signal[i] = static_cast<float>(0.1 * sum * std::sin(6 * t) * std::sin(6 * t));
  }
  return signal;
}

double share_heard(const Signal& signal) {
  const std::vector<float> speech = silero::make_detector()->run(signal);
  return static_cast<double>(std::ranges::count_if(speech, [](float p) { return p >= 0.5F; })) /
         static_cast<double>(speech.size());
}

TEST(Silero, AgreesWithItsMakersOnEveryInstructionSet) {
  // What tinygrad_model.py of silero-vad 6.2.1 gives for vowel_like(), to five places.
  const double expected[] = {
      0.02396, 0.41533, 0.46708, 0.72241, 0.66506, 0.81227, 0.83645, 0.69781, 0.64118, 0.51005,
      0.28834, 0.71826, 0.76453, 0.78835, 0.85734, 0.82827, 0.78189, 0.68203, 0.68603, 0.51602,
      0.41153, 0.39598, 0.38433, 0.39057, 0.29308, 0.32630, 0.24882, 0.24055, 0.29160, 0.36985,
      0.27582, 0.27123, 0.25523, 0.24717, 0.10850, 0.05651, 0.04537, 0.04323, 0.04257, 0.03336};
  const Signal signal = vowel_like();
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const std::vector<float> found = silero::SileroVad().run(signal);
    ASSERT_EQ(found.size(), std::size(expected));
    for (size_t i = 0; i < found.size(); ++i) {
      EXPECT_NEAR(found[i], expected[i], 5e-5) << hwy::TargetName(target) << ", frame " << i;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Silero, DoesNotDependOnHowTheAudioIsDivided) {
  const Signal signal = vowel_like();
  silero::SileroVad network;
  const Signal first = network.run(std::span(signal).first(7 * audio::frame_samples));
  const Signal rest = network.run(std::span(signal).subspan(7 * audio::frame_samples));
  EXPECT_EQ(join({first, rest}), silero::SileroVad().run(signal));
}

TEST(SpeechDetector, GivesTheSameAnswersWithHelpers) {
  const Signal signal = join({sentence(), hiss(1, 0.1F), sentence()});
  const auto alone = silero::make_detector(), helped = silero::make_detector();
  base::Crew crew;
  std::vector<Signal> expected;
  std::vector<std::future<Signal>> found;
  for (std::span rest = signal; !rest.empty();) {
    const auto part = rest.first(std::min(rest.size(), 9 * audio::frame_samples));
    rest = rest.subspan(part.size());
    expected.push_back(alone->run(part));
    found.push_back(helped->start(part, crew, found.size() % 5 == 4 ? 0 : 3));
  }
  for (size_t i = 0; i < found.size(); ++i) EXPECT_EQ(found[i].get(), expected[i]) << i;
}

TEST(SpeechDetector, HearsSpeechAtAnyLevelAndNotNoise) {
  for (const float gain : {1.0F, 0.01F, 0.002F, 32768.0F}) {
    EXPECT_GT(share_heard(mix({}, gain, sentence())), 0.85) << gain;
    EXPECT_EQ(share_heard(hiss(5, gain / 4)), 0) << gain;
  }
  EXPECT_EQ(share_heard(zeros(5)), 0);
}

TEST(SpeechDetector, GoesOnHearingAWordThatIsRepeated) {
  EXPECT_GT(pipeline::speech_when_repeated(*silero::make_detector(),
                                           join({zeros(0.4), say("yes"), zeros(0.4)})),
            0.9);
  EXPECT_LT(pipeline::speech_when_repeated(*silero::make_detector(), hiss(1, 0.1F)), 0.2);
}

}  // namespace
}  // namespace harken::media
