#pragma once

#include <string_view>
#include <vector>

namespace harken::server {

enum class Encoding { s16le, mu_law, a_law };

// Turns raw mono audio into samples. A piece may end in the middle of one.
class PcmDecoder {
 public:
  explicit PcmDecoder(Encoding encoding = Encoding::s16le) : encoding_(encoding) {}
  std::vector<float> decode(std::string_view bytes);

 private:
  Encoding encoding_;
  int low_byte_ = -1;
};

}  // namespace harken::server
