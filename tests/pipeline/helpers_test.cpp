#include "audio/helpers.h"

#include "pipeline/scripted.h"

namespace harken::media {
namespace {

struct Outcome {
  std::vector<Signal> windows;
  std::vector<double> times;
  std::string warnings;
};

Outcome with_cores(int cores, const AudioInput& input, const TranscribeOptions& options,
                   size_t other_recordings = 0) {
  const std::vector<audio::Helpers> others(other_recordings);
  const int real = audio::Helpers::cores.exchange(cores);
  Scripted model;
  const Transcript transcript = model.run(input, options);
  audio::Helpers::cores = real;
  Outcome outcome{.warnings = warnings_of(transcript)};
  for (const runtime::Request& request : model.requests) outcome.windows.push_back(request.samples);
  std::ranges::sort(outcome.windows);
  for (const Segment& segment : transcript.segments)
    outcome.times.insert(outcome.times.end(), {segment.start, segment.end});
  return outcome;
}

TEST(SpareOrCrowdedCores, ChangeNeitherTheWindowsNorTheTimes) {
  const Signal left = join({talk(9), hiss(15, 0.3F), talk(5, 3), zeros(9), talk(9)});
  const std::string bytes = wave({left, Signal(left.rbegin(), left.rend())});
  for (const TranscribeOptions& options :
       {TranscribeOptions{.channel = 0}, {.speakers_by_channel = true}, {.vad = false}}) {
    const Outcome alone = with_cores(1, encoded(bytes), options);
    EXPECT_GE(alone.windows.size(), 4U);
    for (const size_t other_recordings : {0, 8}) {
      const Outcome shared = with_cores(8, encoded(bytes), options, other_recordings);
      EXPECT_TRUE(shared.windows == alone.windows);
      EXPECT_EQ(shared.times, alone.times);
      EXPECT_EQ(shared.warnings, alone.warnings);
    }
  }
}

}  // namespace
}  // namespace harken::media
