#include "harken/piped_audio.h"

#include "audio/decoder.h"
#include "audio/resampler.h"

namespace harken {

class PipedAudio::State {
 public:
  State(const std::atomic<bool>& stop, std::function<void(const std::string&)> on_warning)
      : bytes_(StandardInput{}, stop, options_.patience), on_warning_(std::move(on_warning)) {
    clock_.live = true;
  }

  std::optional<std::vector<float>> read() {
    if (!std::exchange(started_, true)) {
      constexpr size_t quarter_second = sample_rate / 2;  // In bytes, were they raw.
      if (matches_any(bytes_.at(0, 16)) || guess_format(bytes_, 0, quarter_second).score > 50) {
        decoder_.emplace(bytes_, "", options_, clock_);
      }
    }
    return decoder_ ? read_decoded() : read_raw();
  }

 private:
  std::optional<std::vector<float>> read_raw() {
    bytes_.progress();
    const std::string_view bytes = bytes_.at_least(position_, 2);
    std::vector<float> samples(bytes.size() / 2);
    for (size_t i = 0; i < samples.size(); ++i) {
      samples[i] = static_cast<int16_t>(number(bytes.substr(2 * i, 2), false)) / 32768.0F;
    }
    position_ += 2 * samples.size();
    return samples.empty() ? std::nullopt : std::optional(samples);
  }

  // The channels are averaged, since judging them would hold the captions back by seconds.
  std::optional<std::vector<float>> read_decoded() {
    DecodedBlock block;
    const bool more = decoder_->read(block);
    for (const std::string& warning : std::exchange(clock_.warnings, {})) on_warning_(warning);
    std::vector<float> mixed(block.frames()), samples;
    for (const std::vector<float>& channel : block.samples) {
      for (size_t i = 0; i < mixed.size(); ++i) mixed[i] += channel[i] / block.channels;
    }
    resampler_.push(mixed, block.rate, samples);
    return more || !samples.empty() ? std::optional(samples) : std::nullopt;
  }

  ReadOptions options_;
  Bytes bytes_;
  std::function<void(const std::string&)> on_warning_;
  Clock clock_;
  std::optional<AudioDecoder> decoder_;
  Resampler resampler_;
  uint64_t position_ = 0;
  bool started_ = false;
};

PipedAudio::PipedAudio(const std::atomic<bool>& stop,
                       std::function<void(const std::string&)> on_warning) try
    : state_(std::make_unique<State>(stop, std::move(on_warning))) {
} catch (const std::system_error& error) {
  refuse("standard input cannot be read: {}", error.code().message());
}

PipedAudio::~PipedAudio() = default;

std::optional<std::vector<float>> PipedAudio::read() try {
  return state_->read();
} catch (const Error& error) {
  if (error.code() == ErrorCode::cancelled) return std::nullopt;
  throw Error(error.code(), std::string("standard input: ") + error.what());
} catch (const std::system_error&) {
  return std::nullopt;  // As when its terminal is closed.
}

}  // namespace harken
