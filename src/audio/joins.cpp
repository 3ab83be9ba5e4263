#include "audio/joins.h"

#include <algorithm>
#include <string>

namespace harken {
namespace {

using namespace std::string_view_literals;

uint64_t big_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const unsigned char byte : bytes) value = value << 8 | byte;
  return value;
}

}  // namespace

bool follow_lengths(Bytes& bytes, std::vector<uint64_t>& starts) {
  const std::string kind(bytes.peek(4));
  if (kind != "FORM" && kind != "RIFF") return true;
  for (;;) {
    const std::string_view head = bytes.peek(8);
    if (head.size() < 8) return false;
    uint64_t length = 0;
    for (int i = 0; i < 4; ++i) {
      length = length << 8 | static_cast<uint8_t>(head[kind == "FORM" ? 4 + i : 7 - i]);
    }
    if (length == 0 || length >= 0x7f000000) return true;  // It was written to a pipe.
    const uint64_t end = starts.back() + 8 + length;
    // Some writers count the first eight bytes too.
    if (end >= *bytes.size()) return end <= *bytes.size() + 8;
    bytes.seek(end);
    if (length % 2 != 0 && bytes.peek(4) != kind) bytes.skip(1);
    if (bytes.peek(4) != kind) return true;
    starts.push_back(bytes.position());
  }
}

std::optional<uint64_t> find_flac_or_caf(Bytes& bytes, uint64_t position) {
  // The magic, and the start of the block that must come first. FLAC's may also be marked last.
  constexpr std::string_view headers[] = {"fLaC\0\0\0\x22"sv, "fLaC\x80\0\0\x22"sv,
                                          "caff\0\1\0\0desc"sv};
  constexpr size_t block = size_t{1} << 16, overlap = 16;
  for (;; position += block - overlap) {
    bytes.seek(position);
    const std::string_view part = bytes.peek(block);
    size_t first = part.npos;
    for (const std::string_view header : headers) first = std::min(first, part.find(header));
    if (first != part.npos) return position + first;
    if (part.size() < block) return std::nullopt;
  }
}

bool is_joined_mp4(Bytes& bytes) {
  bytes.seek(0);
  for (bool first = true;; first = false) {
    const std::string_view box = bytes.peek(16);
    if (box.size() < 16) return false;
    const std::string_view type = box.substr(4, 4);
    if (!first && type == "ftyp") return true;
    // ffmpeg does read on through files that are made of fragments.
    if ((first && type != "ftyp") || type == "moof") return false;
    uint64_t size = big_endian(box.substr(0, 4));
    if (size == 1) size = big_endian(box.substr(8));
    if (size < 8) return false;
    bytes.skip(size);
  }
}

}  // namespace harken
