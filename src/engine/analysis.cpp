#include "harken/analysis.h"

#include <algorithm>
#include <cmath>

#include "audio/block.h"
#include "audio/reader.h"
#include "engine/core.h"
#include "models/silero/detector.h"
#include "pipeline/options.h"

namespace harken {
namespace {

static_assert(speech_frame_samples == audio::frame_samples);

std::vector<float> finite_start(std::span<const float> samples, size_t most) {
  samples = samples.first(std::min(samples.size(), most));
  std::vector<float> finite(samples.begin(), samples.end());
  std::ranges::replace_if(finite, [](float sample) { return !std::isfinite(sample); }, 0.0F);
  return finite;
}

LanguageGuesses guess_language(runtime::Recogniser& recogniser, std::span<const float> samples,
                               std::vector<std::string> candidates) {
  runtime::Request request{.samples = finite_start(samples, recogniser.traits().window_samples()),
                           .detect_only = true,
                           .urgent = true,
                           .candidates = std::move(candidates)};
  const runtime::Heard result = recogniser.submit(std::move(request), nullptr).take();
  LanguageGuesses guesses;
  guesses.reserve(result.guesses.size());
  for (const runtime::LanguageGuess& guess : result.guesses) {
    guesses.emplace_back(guess.code, guess.probability);
  }
  return guesses;
}

}  // namespace

DecodedAudio decode_audio(const AudioInput& input, bool separate_channels,
                          const std::atomic<bool>* cancel) {
  audio::AudioReader reader(input, {.separate_channels = separate_channels}, silero::make_detector);
  DecodedAudio audio;
  for (bool last = false; !last;) {
    audio::throw_if_stopped(cancel);
    const audio::AudioBlock block = reader.read(cancel);
    audio.channels.resize(std::max(audio.channels.size(), block.channels.size()));
    for (size_t index = 0; index < block.channels.size(); ++index) {
      std::vector<float>& channel = audio.channels[index];
      channel.insert(channel.end(), block.channels[index].begin(), block.channels[index].end());
    }
    audio.warnings.insert(audio.warnings.end(), block.warnings.begin(), block.warnings.end());
    last = block.last;
  }
  return audio;
}

std::vector<float> detect_speech(std::span<const float> samples, const std::atomic<bool>* cancel) {
  const auto detector = silero::make_detector();
  std::vector<float> speech;
  for (size_t at = 0; at < samples.size(); at += audio::block_samples) {
    audio::throw_if_stopped(cancel);
    const std::vector<float> more =
        detector->run(finite_start(samples.subspan(at), audio::block_samples));
    speech.insert(speech.end(), more.begin(), more.end());
  }
  return speech;
}

LanguageGuesses detect_language(const Engine& engine, std::span<const float> samples) {
  return guess_language(engine.core().serving({}), samples, {});
}

Detection detect_language(const Engine& engine, const AudioInput& input,
                          const TranscribeOptions& options, const std::atomic<bool>* cancel) {
  engine.check(options);
  audio::AudioReader reader(input,
                            {.start = options.start,
                             .end = options.end,
                             .track = options.track,
                             .channel = options.channel},
                            silero::make_detector);
  std::vector<float> samples;
  audio::AudioBlock block;
  while (!block.last && samples.size() < engine.core().first->traits().window_samples()) {
    block = reader.read(cancel);
    samples.insert(samples.end(), block.channels[0].begin(), block.channels[0].end());
  }
  return {guess_language(engine.core().serving({}), samples,
                         pipeline::language_candidates(options.language)),
          block.duration.value_or(0)};
}

}  // namespace harken
