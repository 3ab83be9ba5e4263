#include "harken/piped_audio.h"

#include "audio/decoder.h"
#include "audio/resampler.h"
#include "base/producer.h"

namespace harken {
namespace {

struct Arrival {
  std::vector<float> samples;
  std::vector<std::string> warnings;
  bool last = false;
};

class Source {
 public:
  explicit Source(const std::atomic<bool>& stop) : stop_(stop) { clock_.live = true; }

  Arrival next() try {
    if (!bytes_) {
      constexpr size_t quarter_second = sample_rate / 2;  // In bytes, were they raw.
      audio::Bytes& bytes = bytes_.emplace(StandardInput{}, stop_, options_.patience);
      if (audio::matches_any(bytes.at(0, 16)) ||
          audio::guess_format(bytes, 0, quarter_second).score > 50) {
        decoder_.emplace(bytes, "", options_, clock_);
      }
    }
    return decoder_ ? next_decoded() : next_raw();
  } catch (const Error& error) {
    throw Error(error.code(), std::string("standard input: ") + error.what());
  } catch (const std::system_error&) {
    return {.last = true};  // As when its terminal is closed.
  }

 private:
  Arrival next_raw() {
    bytes_->progress();
    const std::string_view bytes = bytes_->at_least(position_, 2);
    std::vector<float> samples(bytes.size() / 2);
    for (size_t i = 0; i < samples.size(); ++i) {
      samples[i] = static_cast<int16_t>(audio::number(bytes.substr(2 * i, 2), false)) / 32768.0F;
    }
    position_ += 2 * samples.size();
    return {.samples = std::move(samples), .last = bytes.size() < 2};
  }

  // The channels are averaged, since judging them would hold the captions back by seconds.
  Arrival next_decoded() {
    audio::DecodedBlock block;
    Arrival arrival{.last = !decoder_->read(block)};
    arrival.warnings = std::exchange(clock_.warnings, {});
    std::vector<float> mixed(block.frames());
    for (const std::vector<float>& channel : block.samples) {
      for (size_t i = 0; i < mixed.size(); ++i) mixed[i] += channel[i] / block.channels;
    }
    resampler_.push(mixed, block.rate, arrival.samples);
    return arrival;
  }

  const std::atomic<bool>& stop_;
  audio::ReadOptions options_;
  std::optional<audio::Bytes> bytes_;
  audio::Clock clock_;
  std::optional<audio::AudioDecoder> decoder_;
  audio::Resampler resampler_;
  uint64_t position_ = 0;
};

}  // namespace

// A thread does the waiting, so that the caller can attend to other things while the pipe is idle.
struct PipedAudio::State {
  explicit State(std::function<void(const std::string&)> its_on_warning)
      : on_warning(std::move(its_on_warning)) {}
  ~State() { stop = true; }

  std::function<void(const std::string&)> on_warning;
  bool ended = false;
  std::atomic<bool> stop = false;
  Source source{stop};
  std::optional<base::Producer<Arrival>> arrivals;
};

PipedAudio::PipedAudio(std::function<void(const std::string&)> on_warning)
    : state_(std::make_unique<State>(std::move(on_warning))) {}

PipedAudio::~PipedAudio() = default;

std::optional<std::vector<float>> PipedAudio::read() {
  State& state = *state_;
  if (state.ended) return std::nullopt;
  if (!state.arrivals) state.arrivals.emplace(1, [&state] { return state.source.next(); });
  if (!state.arrivals->ready(std::chrono::milliseconds(200))) return std::vector<float>();
  Arrival arrival = state.arrivals->take();
  for (const std::string& warning : arrival.warnings) state.on_warning(warning);
  state.ended = arrival.last;
  return std::move(arrival.samples);
}

}  // namespace harken
