#include "server/large_index.h"

#include <array>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string_view>

namespace harken::server {
namespace {

constexpr uint64_t large_table_bytes = 2'000'000;
constexpr int most_boxes = 100'000;

uint64_t big_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = (value << 8) | static_cast<unsigned char>(byte);
  return value;
}

}  // namespace

// A box is its size, its type, and a longer size if the first is 1. Other formats soon end the
// walk.
bool has_large_index(const std::filesystem::path& file) {
  constexpr uint64_t largest_box = std::numeric_limits<int64_t>::max() / most_boxes;
  std::ifstream stream(file, std::ios::binary);
  std::array<char, 16> bytes{};
  uint64_t at = 0;
  uint64_t tables = 0;
  for (int box = 0; box < most_boxes && tables < large_table_bytes; ++box) {
    stream.seekg(static_cast<std::streamoff>(at));
    if (!stream.read(bytes.data(), bytes.size())) return false;
    const std::string_view head(bytes.data(), bytes.size());
    const uint64_t brief = big_endian(head.substr(0, 4));
    const uint64_t size = brief == 1 ? big_endian(head.substr(8)) : brief;
    if (size < 8 || size > largest_box) return false;
    if (head.substr(4, 4) == "moov" || head.substr(4, 4) == "moof") tables += size;
    at += size;
  }
  return true;
}

}  // namespace harken::server
