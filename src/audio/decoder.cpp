#include "audio/decoder.h"

#include <fmt/core.h>

#include <cmath>

#include "harken/error.h"

namespace harken {
namespace {

// ID3v2 tags come before MP3, but also before FLAC and AAC.
void skip_tags(Bytes& bytes) {
  constexpr size_t header = 10;
  for (auto tag = bytes.peek(header); tag.size() == header && tag.starts_with("ID3");
       tag = bytes.peek(header)) {
    uint64_t size = 0;
    for (const char digit : tag.substr(6)) size = size << 7 | (digit & 0x7f);
    const bool has_footer = (tag[5] & 0x10) != 0;
    bytes.skip(size + (has_footer ? 2 : 1) * header);
    while (bytes.peek(1) == std::string_view("\0", 1)) bytes.take(1);  // Uncounted padding.
  }
}

std::unique_ptr<Decoder> open_in_process(const DecoderContext& context) {
  skip_tags(context.bytes);
  if (auto wave = open_wave(context)) return wave;
  if (auto mp3 = open_mp3(context)) return mp3;
  context.bytes.make_seekable();
  return open_sndfile(context);
}

}  // namespace

std::unique_ptr<Decoder> open_decoder(const DecoderContext& context) {
  if (context.bytes.peek(1).empty()) throw Error(ErrorCode::bad_input, "it is empty");
  auto decoder = open_in_process(context);
  if (!decoder) return open_ffmpeg(context);
  if (context.track.value_or(0) != 0) {
    throw Error(ErrorCode::bad_input,
                fmt::format("there is no audio track {}; it has only track 0", *context.track));
  }
  return decoder;
}

bool starts_tag(std::string_view bytes) {
  return bytes.starts_with("ID3") || bytes.starts_with("TAG") || bytes.starts_with("APETAGEX") ||
         bytes.starts_with("LYRICS");
}

void check_format(int64_t rate, int64_t channels) {
  if (rate < min_sample_rate || rate > max_sample_rate) {
    throw Error(ErrorCode::bad_input, fmt::format("its sample rate of {} Hz is outside {} to {}",
                                                  rate, min_sample_rate, max_sample_rate));
  }
  if (channels < 1 || channels > max_channels) {
    throw Error(ErrorCode::bad_input,
                fmt::format("its {} channels are outside 1 to {}", channels, max_channels));
  }
}

std::string clock_time(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace harken
