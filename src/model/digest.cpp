#include "model/digest.h"

#include <fmt/core.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>

#include "harken/files.h"

namespace harken {
namespace {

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
  std::array<uint8_t, size> digest{};
  if constexpr (std::is_invocable_v<Finish, Context*, uint8_t*>) {  // Nettle 4 takes no size.
    finish(&context, digest.data());
  } else {
    finish(&context, size, digest.data());
  }
  std::string hex;
  for (const uint8_t byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

}  // namespace

bool is_digest(std::string_view text) {
  return (text.size() == 2 * size_t{SHA1_DIGEST_SIZE} ||
          text.size() == 2 * size_t{SHA256_DIGEST_SIZE}) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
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

}  // namespace harken
