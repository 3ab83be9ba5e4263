#include "base/digest.h"

#include <fmt/core.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <vector>

#include "base/files.h"
#include "harken/error.h"

namespace harken::base {
namespace {

template <size_t size, class Context, class Finish>
std::array<uint8_t, size> finished(Context& context, Finish finish) {
  std::array<uint8_t, size> digest{};
  if constexpr (std::is_invocable_v<Finish, Context*, uint8_t*>) {  // Nettle 4 takes no size.
    finish(&context, digest.data());
  } else {
    finish(&context, size, digest.data());
  }
  return digest;
}

template <size_t size, class Context, class Finish>
std::string hex_digest(const MappedFile& file, std::string_view prefix, void (*start)(Context*),
                       void (*update)(Context*, size_t, const uint8_t*), Finish finish) {
  constexpr size_t piece_bytes = size_t{8} << 20;
  Context context;
  start(&context);
  update(&context, prefix.size(), reinterpret_cast<const uint8_t*>(prefix.data()));
  for (auto rest = file.bytes(); !rest.empty();) {
    const auto piece = rest.first(std::min(rest.size(), piece_bytes));
    update(&context, piece.size(), reinterpret_cast<const uint8_t*>(piece.data()));
    file.release(piece);
    rest = rest.subspan(piece.size());
  }
  std::string hex;
  for (const uint8_t byte : finished<size>(context, finish)) hex += fmt::format("{:02x}", byte);
  return hex;
}

}  // namespace

bool is_digest(std::string_view text) {
  return (text.size() == 2 * size_t{SHA1_DIGEST_SIZE} ||
          text.size() == 2 * size_t{SHA256_DIGEST_SIZE}) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// It reads, since a mapped file that is cut short or whose card is pulled would end the process.
uint64_t sampled_digest(const std::filesystem::path& path, uint64_t pieces) {
  const uint64_t size = File(path, File::Mode::read).size();
  const uint64_t all = (size + digest_piece_bytes - 1) / digest_piece_bytes;
  pieces = std::min(std::max<uint64_t>(pieces, 2), all);
  sha256_ctx context;
  sha256_init(&context);
  const auto add = [&](const char* bytes, size_t count) {
    sha256_update(&context, count, reinterpret_cast<const uint8_t*>(bytes));
  };
  const std::string heading = fmt::format("{}\n", size);
  add(heading.data(), heading.size());

  std::ifstream file(path, std::ios::binary);
  std::vector<char> piece(digest_piece_bytes);
  for (uint64_t index = 0; index < pieces; ++index) {
    if (pieces < all) {
      file.seekg(static_cast<std::streamoff>((size - piece.size()) * index / (pieces - 1)));
    }
    file.read(piece.data(), static_cast<std::streamsize>(piece.size()));
    if (file.bad()) throw Error(ErrorCode::io, "cannot read " + path_text(path));
    add(piece.data(), static_cast<size_t>(file.gcount()));
  }
  const auto digest = finished<SHA256_DIGEST_SIZE>(context, sha256_digest);
  uint64_t number = 0;
  for (const uint8_t byte : std::span(digest).first<sizeof number>()) number = number << 8 | byte;
  return number;
}

bool has_digest(const std::filesystem::path& path, std::string_view digest) {
  const MappedFile file(path);
  if (digest.size() == 2 * size_t{SHA256_DIGEST_SIZE}) {
    return digest ==
           hex_digest<SHA256_DIGEST_SIZE>(file, "", sha256_init, sha256_update, sha256_digest);
  }
  const std::string prefix = fmt::format("blob {}{}", file.bytes().size(), '\0');
  return digest == hex_digest<SHA1_DIGEST_SIZE>(file, prefix, sha1_init, sha1_update, sha1_digest);
}

}  // namespace harken::base
