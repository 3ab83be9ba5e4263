#include "audio/reader.h"

#include "audio/decoder.h"
#include "audio/downmix.h"
#include "audio/resampler.h"
#include "base/producer.h"

namespace harken::audio {
namespace {

struct Decoded : AudioBlock {
  DecodedBlock block;
};

// The first stage: the part of the recording that was asked for, as it was recorded.
class Excerpt {
 public:
  Excerpt(AudioInput input, const std::string& name, const ReadOptions& options,
          const std::atomic<bool>& stop)
      : input_(std::move(input)), name_(name), options_(options), stop_(stop) {
    clock_.wanted_from = options.start;
  }

  Decoded next() {
    Decoded decoded;
    DecodedBlock& block = decoded.block;
    for (const double end = options_.end.value_or(INFINITY);
         block.frames() == 0 && !decoded.last;) {
      throw_if_stopped(&stop_), throw_if_stopped(options_.cancel);
      decoded.last = seconds_ >= end || !read(block);
      if (decoded.last) {
        duration_ = std::max(seconds_ >= end ? duration_.value_or(0) : clock_.now(), seconds_);
        clock_.report_loss(), block = {};
        break;
      }
      seconds_ = block.start + block.seconds();
      const auto at = [&](double time) {
        return std::lround((std::clamp(time, block.start, seconds_) - block.start) * block.rate);
      };
      for (std::vector<float>& channel : block.samples) {
        channel.resize(at(end)),
            channel.erase(channel.begin(), channel.begin() + at(options_.start));
      }
    }
    decoded.warnings = std::exchange(clock_.warnings, {}), decoded.duration = duration_;
    decoded.incomplete = decoder_ && !decoder_->failure.empty();
    return decoded;
  }

 private:
  bool read(DecodedBlock& block) {
    if (auto* samples = std::get_if<Samples>(&input_)) {
      (block = {{samples->rate, samples->channels}, {}, seconds_}).check();
      const size_t stride = block.channels, left = samples->values.size() / stride;
      block.samples.assign(stride, std::vector<float>(std::min(left, block.usual_size / stride)));
      for (size_t channel = 0; channel < stride; ++channel) {
        for (size_t i = channel; float& sample : block.samples[channel])
          sample = samples->values[i], i += stride;
      }
      samples->values = samples->values.subspan(block.frames() * stride);
      return duration_ = seconds_ + 1.0 * left / block.rate, left > 0;
    }
    if (!decoder_)
      decoder_.emplace(bytes_.emplace(input_, stop_, options_.patience, options_.cancel), name_,
                       options_, clock_);
    return decoder_->read(block) && (duration_ = decoder_->duration(), true);
  }

  AudioInput input_;
  const std::string& name_;
  const ReadOptions& options_;
  const std::atomic<bool>& stop_;
  Clock clock_;
  std::optional<Bytes> bytes_;
  std::optional<AudioDecoder> decoder_;
  double seconds_ = 0;
  std::optional<double> duration_;
};

// The second stage: finite samples, in blocks of one size, rate and number of channels.
class Converter {
 public:
  explicit Converter(MakeDetector make_detector) : downmix_(make_detector) {}

  AudioBlock next(base::Producer<Decoded>& source, const ReadOptions& options) {
    while (!news_.last && (held_.empty() || held_[0].size() < block_samples)) {
      Decoded decoded = source.take();
      decoded.warnings.insert(decoded.warnings.begin(), news_.warnings.begin(),
                              news_.warnings.end());
      DecodedBlock block = std::move(decoded.block);
      news_ = std::move(decoded);
      if (options.channel && !news_.last) keep_channel(block, *options.channel);

      const auto take = [this](DecodedBlock mixed) { resample(std::move(mixed)); };
      options.separate_channels ? take(std::move(block)) : downmix_.push(std::move(block), take);
    }
    AudioBlock block = news_;
    for (std::vector<float>& channel : held_) {
      const auto end = channel.begin() + std::min(channel.size(), block_samples);
      std::vector<float> rest;
      rest.reserve(channel.capacity());
      rest.assign(end, channel.end()), channel.erase(end, channel.end());
      block.channels.push_back(std::exchange(channel, std::move(rest)));
      if (make_finite(block.channels.back())) continue;
      block.warnings.emplace_back("some samples are infinite or not numbers, and were silenced");
    }
    news_.warnings.clear(), block.last &= held_[0].empty();
    return block;
  }

 private:
  void keep_channel(DecodedBlock& block, int channel) {
    if (!std::exchange(had_channel_, true) && channel >= block.channels) {
      refuse("there is no channel {}; it has {}, counted from 0", channel, block.channels);
    }
    if (channel < block.channels)
      block = {{block.rate, 1}, {block.samples[channel]}};
    else
      news_.warnings.push_back(
          fmt::format("parts have no channel {}, so theirs were mixed", channel));
  }

  // The first block sets the number of channels. Later, fewer repeat and extra ones are added in.
  void resample(DecodedBlock block) {
    if (held_.empty()) held_.resize(std::max(block.channels, 1)), resamplers_.resize(held_.size());
    block.samples.resize(std::max(block.channels, 1));
    for (size_t i = held_.size(); i < block.samples.size(); ++i) {
      std::vector<float>& into = block.samples[i % held_.size()];
      std::ranges::transform(into, block.samples[i], into.begin(), std::plus());
    }
    for (size_t i = 0; i < held_.size(); ++i) {
      resamplers_[i].push(block.samples[i % block.samples.size()], block.rate, held_[i]);
    }
  }

  Downmix downmix_;
  std::vector<Resampler> resamplers_;
  Channels held_;
  AudioBlock news_;  // All that has come but the samples.
  bool had_channel_ = false;
};

std::string name_of(const AudioInput& input) {
  const auto* path = std::get_if<std::filesystem::path>(&input);
  if (path != nullptr) return reinterpret_cast<const char*>(path->u8string().c_str());
  return std::holds_alternative<StandardInput>(input) ? "standard input" : "the audio";
}

bool is_all_there(const AudioInput& input) {
  std::error_code ignored;
  const auto* path = std::get_if<std::filesystem::path>(&input);
  return path != nullptr ? std::filesystem::is_regular_file(*path, ignored)
                         : !std::holds_alternative<StandardInput>(input);
}

}  // namespace

struct AudioReader::Stages {
  Stages(const AudioInput& input, ReadOptions its_options, MakeDetector make_detector,
         base::Bell* bell)
      : name(name_of(input)),
        options(std::move(its_options)),
        may_use_caller(options.may_use_caller && is_all_there(input)),
        excerpt(input, name, options, stop),
        converter(make_detector),
        blocks(
            2 + Helpers::count(), [this] { return converter.next(decoded, options); }, bell,
            threaded) {}
  ~Stages() { stop = true; }

  std::optional<Helpers> claim{std::in_place};  // Until the last block has been read.
  std::string name;
  ReadOptions options;
  bool may_use_caller;
  std::function<bool()> threaded = [this] { return !may_use_caller || !Helpers::crowded(); };
  std::atomic<bool> stop = false;
  Excerpt excerpt;
  base::Producer<Decoded> decoded{4 + size_t(Helpers::count()), [this] { return excerpt.next(); },
                                  nullptr, threaded};
  Converter converter;
  base::Producer<AudioBlock> blocks;
};

AudioReader::AudioReader(const AudioInput& input, const ReadOptions& options,
                         MakeDetector make_detector, base::Bell* bell)
    : stages_(std::make_unique<Stages>(input, options, make_detector, bell)) {}

AudioReader::~AudioReader() = default;

bool AudioReader::ready(double seconds) const {
  return stages_->blocks.ready(std::chrono::duration<double>(seconds));
}

bool AudioReader::uses_caller() const { return !stages_->threaded(); }

AudioBlock AudioReader::read(const std::atomic<bool>* cancel) try {
  for (bool arrived = false; !arrived; arrived = ready(0.02)) throw_if_stopped(cancel);
  AudioBlock block = stages_->blocks.take();
  if (block.last) stages_->claim.reset();
  return block;
} catch (const Error& error) {
  if (error.code() == ErrorCode::cancelled) throw;
  throw Error(error.code(), fmt::format("{}: {}", stages_->name, error.what()));
} catch (const std::system_error& error) {
  refuse("{}: cannot be read: {}", stages_->name, error.code().message());
}

}  // namespace harken::audio
