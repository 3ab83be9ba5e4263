// Turns bytes into samples, at whatever rate and in however many channels they were recorded.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audio/bytes.h"

namespace harken {

inline constexpr int max_channels = 64;
inline constexpr int min_sample_rate = 1000;
inline constexpr int max_sample_rate = 768000;

// The format may change from one block to the next, as where files were joined.
struct DecodedBlock {
  int rate = 0;
  int channels = 0;
  std::vector<float> samples;  // Interleaved.

  [[nodiscard]] double seconds() const {
    return static_cast<double>(samples.size()) / channels / rate;
  }
};

// About how many samples a block holds.
inline constexpr size_t decoded_block_samples = size_t{1} << 16;

struct DecoderContext {
  Bytes& bytes;
  std::optional<int> track;
  const std::atomic<bool>& stop;
  std::function<void(std::string)> warn;
};

class Decoder {
 public:
  virtual ~Decoder() = default;
  // False at the end. A block may be empty.
  virtual bool read(DecodedBlock& block) = 0;
  // From headers, so only an estimate.
  [[nodiscard]] virtual std::optional<double> duration() const = 0;
  // Before the first read, moves towards this time where that is exact. Gives the time reached.
  virtual double seek(double /*seconds*/) { return 0; }
};

// Chooses by content, never by name. The context outlives the decoder.
std::unique_ptr<Decoder> open_decoder(const DecoderContext& context);

// These give null for what they cannot read.
std::unique_ptr<Decoder> open_wave(const DecoderContext& context);  // Integer and float samples.
std::unique_ptr<Decoder> open_mp3(const DecoderContext& context);
std::unique_ptr<Decoder> open_sndfile(const DecoderContext& context);

std::unique_ptr<Decoder> open_ffmpeg(const DecoderContext& context);

// Whether these bytes, eight or more, begin one of the tags that programs append to audio.
bool starts_tag(std::string_view bytes);

// Throws for a format past the limits above.
void check_format(int64_t rate, int64_t channels);

// "1:05" or "2:01:05", for messages.
std::string clock_time(double seconds);

}  // namespace harken
