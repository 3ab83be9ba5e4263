#include "server/pcm.h"

#include <cstdint>
#include <utility>

namespace harken::server {
namespace {

// G.711's two laws are a sign, three bits of exponent and four of mantissa, some of them inverted.
int from_mu_law(uint8_t byte) {
  constexpr int bias = 0x84;
  const int bits = ~byte & 0xff;
  const int size = ((((bits & 15) << 3) + bias) << ((bits >> 4) & 7)) - bias;
  return (bits & 0x80) != 0 ? -size : size;
}

int from_a_law(uint8_t byte) {
  const int bits = byte ^ 0x55;
  const int exponent = (bits >> 4) & 7;
  const int mantissa = ((bits & 15) << 4) + 8;
  const int size = exponent == 0 ? mantissa : (mantissa + 256) << (exponent - 1);
  return (bits & 0x80) != 0 ? size : -size;
}

}  // namespace

std::vector<float> PcmDecoder::decode(std::string_view bytes) {
  std::vector<float> samples;
  samples.reserve(bytes.size());
  const auto add = [&](int value) { samples.push_back(static_cast<float>(value) / 32768); };
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    if (encoding_ != Encoding::s16le) {
      add(encoding_ == Encoding::mu_law ? from_mu_law(byte) : from_a_law(byte));
    } else if (low_byte_ < 0) {
      low_byte_ = byte;
    } else {
      add(static_cast<int16_t>((byte << 8) | std::exchange(low_byte_, -1)));
    }
  }
  return samples;
}

}  // namespace harken::server
