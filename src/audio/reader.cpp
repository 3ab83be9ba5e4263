#include "audio/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "audio/decoder.h"
#include "audio/downmix.h"
#include "audio/producer.h"
#include "harken/error.h"

namespace harken {
namespace {

class SamplesDecoder : public Decoder {
 public:
  explicit SamplesDecoder(std::span<const float> samples) : all_(samples), rest_(samples) {}

  bool read(DecodedBlock& block) override {
    const auto part = rest_.first(std::min(rest_.size(), decoded_block_samples));
    rest_ = rest_.subspan(part.size());
    block = {sample_rate, 1, {part.begin(), part.end()}};
    return !part.empty();
  }
  [[nodiscard]] std::optional<double> duration() const override {
    return static_cast<double>(all_.size()) / sample_rate;
  }

 private:
  std::span<const float> all_;
  std::span<const float> rest_;
};

// Gives whether any sample was not a number. The bound leaves room for floats on an integer scale.
bool make_finite(std::span<float> samples) {
  constexpr float bound = 0x1p31F;
  int broken = 0;
  for (float& sample : samples) {
    const bool sound = std::abs(sample) <= bound;
    broken |= static_cast<int>(!sound);
    sample = sound ? sample : 0;
  }
  return broken != 0;
}

struct Decoded {
  DecodedBlock block;
  std::vector<std::string> warnings;
  std::optional<double> duration;
  bool last = false;
};

// The first stage: the part of the recording that was asked for, mixed down, at its own rate.
class Excerpt {
 public:
  Excerpt(AudioInput input, const ReadOptions& options, const std::atomic<bool>& stop)
      : input_(std::move(input)), options_(options), stop_(stop) {}

  Decoded next() {
    if (!decoder_) open();
    Decoded decoded = decode();
    if (make_finite(block_.samples) && !std::exchange(warned_of_samples_, true)) {
      warnings_.emplace_back("some samples are infinite or not numbers, and were silenced");
    }
    if (options_.channel && !block_.samples.empty()) keep_channel(*options_.channel);
    decoded.block = options_.separate_channels ? block_ : downmix_.push(block_);
    decoded.warnings = std::exchange(warnings_, {});
    return decoded;
  }

 private:
  void open() {
    if (const auto* samples = std::get_if<Samples>(&input_)) {
      decoder_ = std::make_unique<SamplesDecoder>(samples->values);
      return;
    }
    bytes_.emplace(input_, stop_);
    context_.emplace(DecoderContext{*bytes_, options_.track, stop_, [this](std::string warning) {
                                      warnings_.push_back(std::move(warning));
                                    }});
    decoder_ = open_decoder(*context_);
    seconds_ = decoder_->seek(options_.start);
  }

  // Fills `block_`, which is empty only at the end.
  Decoded decode() {
    while (true) {
      throw_if_stopped(&stop_);
      const bool enough = options_.end && seconds_ >= *options_.end;
      if (enough || !decoder_->read(block_)) {
        block_ = {};
        const double stated = enough ? decoder_->duration().value_or(0) : 0;
        return {.duration = std::max(stated, seconds_), .last = true};
      }
      trim(block_);
      if (!block_.samples.empty()) return {.duration = decoder_->duration()};
    }
  }

  void keep_channel(int channel) {
    if (channel >= block_.channels) {
      throw Error(ErrorCode::bad_input, fmt::format("there is no channel {}; it has {}, from 0",
                                                    channel, block_.channels));
    }
    const size_t frames = block_.samples.size() / block_.channels;
    for (size_t i = 0; i < frames; ++i) {
      block_.samples[i] = block_.samples[i * block_.channels + channel];
    }
    block_.samples.resize(frames);
    block_.channels = 1;
  }

  void trim(DecodedBlock& block) {
    const double length = block.seconds();
    const auto at = [&](double time) {
      const double inside = std::clamp(time - seconds_, 0.0, length);
      return block.samples.begin() + std::lround(inside * block.rate) * block.channels;
    };
    if (options_.end) block.samples.erase(at(*options_.end), block.samples.end());
    block.samples.erase(block.samples.begin(), at(options_.start));
    seconds_ += length;
  }

  AudioInput input_;
  ReadOptions options_;
  const std::atomic<bool>& stop_;
  std::vector<std::string> warnings_;
  std::optional<Bytes> bytes_;
  std::optional<DecoderContext> context_;
  std::unique_ptr<Decoder> decoder_;
  DecodedBlock block_;  // Used again and again, so that it stays in the cache.
  Downmix downmix_;
  double seconds_ = 0;
  bool warned_of_samples_ = false;
};

// The second stage: blocks of one size, rate and number of channels.
class Converter {
 public:
  explicit Converter(Producer<Decoded>& decoded) : decoded_(decoded) {}

  AudioBlock next() {
    AudioBlock block;
    while (!ended_ && (held_.empty() || held_[0].size() < block_samples)) {
      Decoded decoded = decoded_.take();
      block.warnings.insert(block.warnings.end(), decoded.warnings.begin(), decoded.warnings.end());
      add(decoded);
    }
    if (held_.empty()) held_.resize(1);
    const auto count = static_cast<ptrdiff_t>(std::min(held_[0].size(), block_samples));
    for (std::vector<float>& channel : held_) {
      block.channels.emplace_back(channel.begin(), channel.begin() + count);
      channel.erase(channel.begin(), channel.begin() + count);
    }
    block.duration = duration_;
    block.last = ended_ && held_[0].empty();
    return block;
  }

 private:
  void add(const Decoded& decoded) {
    duration_ = decoded.duration;
    ended_ = decoded.last;
    resample(decoded.block);
    if (ended_ && resampler_) resampler_->finish(held_);
  }

  void resample(const DecodedBlock& block) {
    if (block.samples.empty()) return;
    if (held_.empty()) held_.resize(block.channels);
    if (!resampler_ || !resampler_->takes(block.rate, block.channels)) {
      if (resampler_) resampler_->finish(held_);
      resampler_.emplace(block.rate, block.channels);
    }
    resampler_->push(block.samples, held_);
  }

  Producer<Decoded>& decoded_;
  std::optional<Resampler> resampler_;
  Channels held_;
  std::optional<double> duration_;
  bool ended_ = false;
};

std::string name_of(const AudioInput& input) {
  if (const auto* path = std::get_if<std::filesystem::path>(&input)) {
    const std::u8string name = path->u8string();
    return {name.begin(), name.end()};
  }
  return std::holds_alternative<StandardInput>(input) ? "standard input" : "the audio";
}

}  // namespace

class AudioReader::Stages {
 public:
  Stages(const AudioInput& input, const ReadOptions& options)
      : name(name_of(input)), excerpt(input, options, stop), converter(decoded) {}
  ~Stages() { stop = true; }

  std::string name;
  std::atomic<bool> stop = false;
  Excerpt excerpt;
  Producer<Decoded> decoded{4, [this] { return excerpt.next(); }};
  Converter converter;
  Producer<AudioBlock> blocks{2, [this] { return converter.next(); }};
};

AudioReader::AudioReader(const AudioInput& input, const ReadOptions& options)
    : stages_(std::make_unique<Stages>(input, options)) {}

AudioReader::~AudioReader() = default;

bool AudioReader::ready(double seconds) const {
  return stages_->blocks.ready(std::chrono::duration<double>(seconds));
}

AudioBlock AudioReader::read(const std::atomic<bool>* cancel) {
  do {
    throw_if_stopped(cancel);
  } while (!ready(0.02));
  try {
    return stages_->blocks.take();
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", stages_->name, error.what()));
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::bad_input,
                fmt::format("{}: cannot be read: {}", stages_->name, error.code().message()));
  }
}

}  // namespace harken
