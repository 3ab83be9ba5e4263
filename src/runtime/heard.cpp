#include "runtime/heard.h"

#include <zlib.h>

#include "harken/error.h"

namespace harken::runtime {

double compression_ratio(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> packed(size);
  if (compress(packed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size()) !=
      Z_OK) {
    throw Error(ErrorCode::out_of_memory, "there is no memory left to measure repetition");
  }
  return static_cast<double>(text.size()) / static_cast<double>(size);
}

}  // namespace harken::runtime
