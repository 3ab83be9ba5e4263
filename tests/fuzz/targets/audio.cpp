// A recording, from memory or through a pipe. The last byte chooses which, and the options.
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <fstream>
#include <future>

#include "audio/reader.h"
#include "fuzz.h"

namespace harken::fuzz {
namespace {

// Stands in for Silero, whose weights are not here: speech is where a frame starts positive.
class Detector final : public audio::SpeechDetector {
  std::vector<float> run(std::span<const float> samples) override {
    std::vector<float> speech;
    for (size_t at = 0; at < samples.size(); at += audio::frame_samples)
      speech.push_back(samples[at] > 0 ? 1 : 0);
    return speech;
  }
};

void read(const AudioInput& input, const audio::ReadOptions& options) {
  audio::AudioReader reader(input, options, []() -> std::unique_ptr<audio::SpeechDetector> {
    return std::make_unique<Detector>();
  });
  size_t frames = 0;
  for (audio::AudioBlock block; !block.last; frames += block.channels[0].size()) {
    block = reader.read();
    require(!block.channels.empty(), "a block has a channel");
    require(block.last || block.channels[0].size() == audio::block_samples,
            "blocks are of one size");
    require(std::isfinite(block.duration.value_or(0)), "the duration is a number");
    for (const std::vector<float>& channel : block.channels) {
      require(channel.size() == block.channels[0].size(), "channels are of one length");
      require(std::ranges::all_of(channel, [](float x) { return std::isfinite(x); }),
              "samples are finite");
    }
    for (const std::string& warning : block.warnings) {
      require(warning.find('\n') == warning.npos, "a warning is one line");
    }
  }
  require(frames < (*options.end - options.start + 1) * sample_rate,
          "no more comes than was asked for");
}

}  // namespace

void run(std::string_view input) {
  if (input.empty()) return;
  const char choice = input.back();
  input.remove_suffix(1);
  const auto chosen = [&](int bit) { return (choice >> bit & 1) != 0; };
  const audio::ReadOptions options{.start = chosen(0) ? 2.5 : 0,
                                   .end = 10,
                                   .track = chosen(1) ? std::optional(1) : std::nullopt,
                                   .channel = chosen(2) ? std::optional(1) : std::nullopt,
                                   .separate_channels = chosen(3),
                                   .language = chosen(4) ? "de" : ""};
  may_refuse(ErrorCode::bad_input, [&] {
    if (!chosen(5)) return read(EncodedAudio{std::as_bytes(std::span(input))}, options);
    const std::filesystem::path pipe = scratch() / "pipe";
    mkfifo(pipe.c_str(), 0600);
    std::signal(SIGPIPE, SIG_IGN);
    [[maybe_unused]] const auto writer =
        std::async(std::launch::async, [&] { std::ofstream(pipe) << input; });
    read(pipe, options);
  });
}

}  // namespace harken::fuzz
