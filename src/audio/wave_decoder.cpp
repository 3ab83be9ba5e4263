// Plain samples in RIFF or RF64. libsndfile believes the header's length, which is a guess in
// whatever was written to a pipe, left by a recorder that crashed, or grew past 4 GiB.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "audio/decoder.h"

namespace harken {
namespace {

constexpr uint64_t unknown_length = std::numeric_limits<uint64_t>::max();

uint64_t little_endian(std::string_view bytes, size_t offset, size_t size) {
  uint64_t value = 0;
  if (offset + size <= bytes.size()) std::memcpy(&value, bytes.data() + offset, size);
  return value;
}

using Converter = void (*)(std::string_view bytes, std::span<float> samples);

template <class Stored>
void convert(std::string_view bytes, std::span<float> samples) {
  for (size_t i = 0; i < samples.size(); ++i) {
    Stored value;
    std::memcpy(&value, &bytes[i * sizeof value], sizeof value);
    samples[i] = static_cast<float>(value);
    if constexpr (std::is_same_v<Stored, uint8_t>) {
      samples[i] = samples[i] / 128 - 1;
    } else if constexpr (std::is_integral_v<Stored>) {
      samples[i] /= -static_cast<float>(std::numeric_limits<Stored>::min());
    }
  }
}

void convert_24_bits(std::string_view bytes, std::span<float> samples) {
  const auto* at = reinterpret_cast<const uint8_t*>(bytes.data());
  for (float& sample : samples) {
    const auto value = static_cast<int32_t>(at[0] << 8 | at[1] << 16 | uint32_t{at[2]} << 24);
    sample = static_cast<float>(value) * 0x1p-31F;
    at += 3;
  }
}

Converter converter_for(uint64_t coding, size_t width) {
  constexpr uint64_t integer = 1;
  constexpr uint64_t floating = 3;
  if (coding == integer && width == 1) return convert<uint8_t>;
  if (coding == integer && width == 2) return convert<int16_t>;
  if (coding == integer && width == 3) return convert_24_bits;
  if (coding == integer && width == 4) return convert<int32_t>;
  if (coding == floating && width == 4) return convert<float>;
  if (coding == floating && width == 8) return convert<double>;
  return nullptr;
}

struct Header {
  int rate = 0;
  int channels = 0;
  size_t frame_bytes = 0;
  Converter convert = nullptr;
  uint64_t data_bytes = unknown_length;
};

void parse_format(std::string_view chunk, Header& header) {
  constexpr uint64_t extensible = 0xfffe;
  uint64_t coding = little_endian(chunk, 0, 2);
  if (coding == extensible) coding = little_endian(chunk, 24, 2);
  const auto channels = static_cast<int>(little_endian(chunk, 2, 2));
  const auto rate = static_cast<int64_t>(little_endian(chunk, 4, 4));
  check_format(rate, channels);
  const size_t width = (little_endian(chunk, 14, 2) + 7) / 8;
  header.rate = static_cast<int>(rate);
  header.channels = channels;
  header.frame_bytes = width * channels;
  const bool packed = little_endian(chunk, 12, 2) == header.frame_bytes;
  header.convert = packed ? converter_for(coding, width) : nullptr;
}

bool starts_wave(std::string_view head) {
  return (head.starts_with("RIFF") || head.starts_with("RF64")) && head.size() >= 12 &&
         head.substr(8, 4) == "WAVE";
}

// Moves to the first sample, or stays in place and gives nothing.
std::optional<Header> parse_header(Bytes& bytes) {
  constexpr size_t longest = size_t{16} << 20;
  if (!starts_wave(bytes.peek(12))) return std::nullopt;
  Header header;
  for (size_t offset = 12; offset < longest && bytes.peek(offset + 8).size() == offset + 8;) {
    const std::string name(bytes.peek(offset + 4).substr(offset));
    const uint64_t size = little_endian(bytes.peek(offset + 8), offset + 4, 4);
    offset += 8;
    if (name == "data") {
      if (header.convert == nullptr) break;
      // Writers that cannot seek leave a size near 2 or 4 GiB.
      if ((size & 0x7fff0000) != 0x7fff0000 && size != 0x80000000) header.data_bytes = size;
      bytes.skip(offset);
      return header;
    }
    const auto body = bytes.peek(offset + std::min<uint64_t>(size, 40)).substr(offset);
    if (name == "fmt ") parse_format(body, header);
    if (name == "ds64") header.data_bytes = little_endian(body, 8, 8);
    offset += size + size % 2;
  }
  return std::nullopt;
}

class WaveDecoder : public Decoder {
 public:
  WaveDecoder(const DecoderContext& context, const Header& header)
      : context_(context), bytes_(context.bytes), header_(header) {
    uint64_t length = header.data_bytes == 0 ? unknown_length : header.data_bytes;
    if (bytes_.size()) length = std::min(length, *bytes_.size() - bytes_.position());
    if (length != unknown_length) duration_ = seconds_in(length);
  }

  bool read(DecodedBlock& block) override {
    while (header_.data_bytes - taken_ < header_.frame_bytes) {
      if (!find_more()) return false;
    }
    const size_t frames = std::min<uint64_t>(decoded_block_samples / header_.channels,
                                             (header_.data_bytes - taken_) / header_.frame_bytes);
    const std::string_view part = bytes_.take(frames * header_.frame_bytes);
    if (part.size() < header_.frame_bytes) {
      if (header_.data_bytes != unknown_length) {
        context_.warn(fmt::format("the file is cut short: it ends at {} of {}",
                                  clock_time(seconds_in(taken_)),
                                  clock_time(seconds_in(header_.data_bytes))));
      }
      return false;
    }
    taken_ += part.size();
    block.rate = header_.rate;
    block.channels = header_.channels;
    block.samples.resize(part.size() / header_.frame_bytes * header_.channels);
    header_.convert(part, block.samples);
    return true;
  }

  [[nodiscard]] std::optional<double> duration() const override { return duration_; }

 private:
  [[nodiscard]] double seconds_in(uint64_t bytes) const {
    return static_cast<double>(bytes) / static_cast<double>(header_.frame_bytes) / header_.rate;
  }

  // The size of the chunk that starts `offset` bytes ahead, if one does.
  std::optional<uint64_t> chunk_at(size_t offset) {
    const std::string_view head = bytes_.peek(offset + 8);
    if (head.size() < offset + 8) return std::nullopt;
    const uint64_t size = little_endian(head, offset + 4, 4);
    const bool named = std::all_of(head.begin() + offset, head.begin() + offset + 4,
                                   [](char letter) { return letter >= ' ' && letter <= 'z'; });
    if (!named || size >= (uint64_t{1} << 26)) return std::nullopt;
    return size;
  }

  // After the declared samples come metadata, another file, or samples that the header missed.
  bool find_more() {
    const size_t padding = header_.data_bytes - taken_ + header_.data_bytes % 2;
    const std::string_view ahead = bytes_.peek(padding + 12);
    if (ahead.size() < padding + 12) return false;
    const std::string_view next = ahead.substr(padding);
    const bool unpadded = padding > 0 && ahead.starts_with("LIST");
    if (unpadded || starts_tag(next)) return false;
    if (!starts_wave(next) && !chunk_at(padding)) {
      constexpr size_t most_padding = 4096;
      if (bytes_.peek(most_padding).size() < most_padding) return false;
      context_.warn("the header's length is wrong, so the file was read to its end");
      header_.data_bytes = unknown_length;
      return true;
    }
    bytes_.skip(padding);
    while (!starts_wave(bytes_.peek(12))) {
      const auto size = chunk_at(0);
      if (!size) return false;
      bytes_.skip(8 + *size + *size % 2);
    }
    const auto joined = parse_header(bytes_);
    if (!joined) {
      context_.warn("a second file is joined to its end, and cannot be read");
      return false;
    }
    header_ = *joined;
    taken_ = 0;
    return true;
  }

  const DecoderContext& context_;
  Bytes& bytes_;
  Header header_;
  uint64_t taken_ = 0;
  std::optional<double> duration_;
};

}  // namespace

std::unique_ptr<Decoder> open_wave(const DecoderContext& context) {
  const auto header = parse_header(context.bytes);
  return header ? std::make_unique<WaveDecoder>(context, *header) : nullptr;
}

}  // namespace harken
